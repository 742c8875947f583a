"""The controller when the API server, or another writer, is in the way."""

import threading

import pytest
from harness import (
    Expire,
    Hold,
    LoseReply,
    Status,
    objects,
    rule,
    stays,
    taint,
    wait_equal,
    wait_until,
)

TAINT = {"taints": [taint("k=v:NoSchedule")]}
CRDS = "customresourcedefinitions"
PAST_THE_RELEASE_DELAY = 12


def refuse(cluster, expression):
    """An admission policy that refuses updates of nodes for which the expression is false."""
    version = "admissionregistration.k8s.io/v1"
    nodes = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["nodes"]}
    spec = {
        "matchConstraints": {"resourceRules": [{**nodes, "operations": ["UPDATE"]}]},
        "validations": [{"expression": expression, "message": "not on my watch"}],
    }
    cluster.apply(objects.manifest(version, "ValidatingAdmissionPolicy", "no", spec=spec))
    spec = {"policyName": "no", "validationActions": ["Deny"]}
    cluster.apply(objects.manifest(version, "ValidatingAdmissionPolicyBinding", "no", spec=spec))


def test_a_slow_or_failed_rule_list_removes_nothing(cluster, nodemark, proxy):
    cluster.add_node("n1")
    cluster.apply(rule("r", set=TAINT))
    first = nodemark.controller()
    cluster.wait_rule("r")
    first.stop()

    # Three controllers, so that one wait covers a slow, a failing and a forbidden list.
    faults = {"slow": Hold(), "failing": Status(500), "forbidden": Status(403)}
    by_token, controllers = {}, []
    proxy.on("GET", "/noderules$", lambda r: by_token[r.headers["authorization"].split()[-1]])
    for name, fault in faults.items():
        everything = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
        token = cluster.as_service_account(name, everything).token
        by_token[token] = fault
        kubeconfig = cluster.identity(token, proxy.url).kubeconfig
        controllers.append(nodemark.controller("--kubeconfig", kubeconfig, ready=False))
    version = cluster.node("n1")["metadata"]["resourceVersion"]
    stays(
        lambda: cluster.node("n1")["metadata"]["resourceVersion"] == version, PAST_THE_RELEASE_DELAY
    )
    for controller in controllers:
        status, text = controller.get("/readyz")
        assert status == 503 and "noderules" in text

    proxy.clear()
    faults["slow"].release()
    wait_until(lambda: all(controller.ready() for controller in controllers))
    assert cluster.taints("n1") == {"k=v:NoSchedule"}


def test_deleting_the_crd_releases_nothing(cluster, nodemark):
    cluster.add_node("n1")
    cluster.apply(rule("r", set=TAINT))
    nodemark.controller()
    cluster.wait_rule("r")
    cluster.delete(CRDS, "noderules.nodemark.io")
    wait_until(lambda: not cluster.exists(CRDS, "noderules.nodemark.io"))
    stays(lambda: cluster.taints("n1"), 1)
    cluster.install_crds()
    stays(lambda: cluster.taints("n1"), PAST_THE_RELEASE_DELAY)

    cluster.apply(rule("r", set={"labels": {"back": "1"}}))
    cluster.wait_rule("r")
    assert cluster.taints("n1") == set()


def test_a_crd_replaced_unnoticed_releases_nothing(cluster, nodemark, proxy):
    cluster.add_node("n1")
    cluster.apply(rule("r", set=TAINT))
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.wait_rule("r")
    hold = Hold()
    proxy.on(".*", "/noderules$", hold)
    created = cluster.get("noderules", "r")["metadata"]["creationTimestamp"]
    wait_until(lambda: objects.timestamp() > created)
    cluster.delete(CRDS, "noderules.nodemark.io")
    cluster.install_crds()
    hold.release()
    # A rule of the new CRD is released as usual, and after the old one would have been.
    cluster.apply(rule("new", set={"labels": {"new": "1"}}))
    cluster.wait_rule("new")
    cluster.delete("noderules", "new")
    wait_until(lambda: "new" not in cluster.labels("n1"))
    assert cluster.taints("n1") == {"k=v:NoSchedule"}


def test_a_controller_that_starts_under_a_restored_crd_waits_for_its_rules(cluster, nodemark):
    for name in ("lost", "deleted"):
        cluster.add_node(name, {"name": name})
    cluster.apply(rule("lost", nodes={"matchLabels": {"name": "lost"}}, set=TAINT))
    controller = nodemark.controller()
    cluster.wait_rule("lost")
    controller.kill()
    marked = objects.timestamp()
    wait_until(lambda: objects.timestamp() > marked)
    cluster.delete(CRDS, "noderules.nodemark.io")
    wait_until(lambda: not cluster.exists(CRDS, "noderules.nodemark.io"))
    cluster.install_crds()

    # A rule of the new CRD that is deleted while no controller runs is released as usual.
    cluster.apply(rule("deleted", nodes={"matchLabels": {"name": "deleted"}}, set=TAINT))
    controller = nodemark.controller()
    cluster.wait_rule("deleted")
    controller.kill()
    cluster.delete("noderules", "deleted")
    nodemark.controller()
    wait_equal(lambda: cluster.taints("deleted"), set())
    stays(lambda: cluster.taints("lost") == {"k=v:NoSchedule"})


def test_a_rename_half_seen_through_a_dead_watch_leaves_no_gap(cluster, nodemark, proxy):
    cluster.add_node("n1")
    cluster.apply(rule("old", set=TAINT))
    controller = nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.wait_rule("old")
    nodes = cluster.watch("nodes")
    cluster.delete("noderules", "old")
    controller.wait_log("rule deleted")
    proxy.silence_watches("/noderules$")
    cluster.apply(rule("new", set=TAINT))
    wait_until(lambda: "NodeRule/old" not in cluster.annotations("n1")["nodemark.io/ledger"])
    assert all(state["spec"].get("taints") for state in nodes.history("n1"))


@pytest.mark.parametrize("cause", ["label", "condition"])
def test_a_late_write_disrupts_no_node_that_has_lost_its_cause(cluster, nodemark, proxy, cause):
    cluster.add_node("n1", {"pool": "a"})
    cluster.set_condition("n1", "Sick", "True")
    when = {"conditions": [{"type": "Sick", "status": "True"}]}
    cluster.apply(rule("r", nodes={"matchLabels": {"pool": "a"}}, when=when, cordon=True))
    hold = Hold()
    hook = proxy.on("PATCH", "/nodes/n1$", hold, times=1)
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    wait_until(lambda: hook.hits)
    if cause == "label":
        cluster.label("n1", {"pool": "b"})
    else:
        cluster.set_condition("n1", "Sick", "False")
    hold.release()
    assert wait_until(lambda: proxy.requests("PATCH", "/nodes/n1$")[0].status) == 422


def test_a_heartbeat_does_not_fail_a_disruptive_write(cluster, nodemark, proxy):
    cluster.add_node("n1")
    cluster.apply(rule("r", cordon=True))
    proxy.on("PATCH", "/nodes/n1$", lambda _: cluster.heartbeat(["n1"], 30))
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.wait_rule("r")
    assert [request.status for request in proxy.requests("PATCH", "/nodes/n1$")] == [200]


def test_a_refused_node_or_key_holds_up_nothing_else(cluster, nodemark):
    for name in ("locked", "picky", "plain"):
        cluster.add_node(name)
    name = "object.metadata.name"
    refuse(
        cluster, f"{name} != 'locked' && !({name} == 'picky' && 'bad' in object.metadata.labels)"
    )
    dry_run = cluster.path("nodes", "locked") + "?dryRun=All"
    merge = {"Content-Type": "application/merge-patch+json"}
    wait_until(lambda: cluster.raw("PATCH", dry_run, {}, merge)[0] == 422)
    cluster.apply(rule("bad", set={"labels": {"bad": "1"}}))
    cluster.apply(rule("good", set=TAINT))
    nodemark.controller()

    wait_equal(
        lambda: [bool(cluster.taints(n)) for n in ("locked", "picky", "plain")], [False, True, True]
    )
    assert "bad" in cluster.labels("plain") and "bad" not in cluster.labels("picky")
    wait_until(lambda: "2 nodes (locked, picky)" in cluster.wait_rule("bad", "Blocked")["message"])
    assert "not on my watch" in cluster.wait_rule("good", "Blocked")["message"]

    cluster.delete("validatingadmissionpolicybindings", "no")
    cluster.wait_rule("bad"), cluster.wait_rule("good")


def test_a_writer_that_keeps_undoing_a_mark_is_backed_off_from(cluster, nodemark):
    cluster.add_node("n1")
    cluster.apply(rule("r", set={"labels": {"fought": "ours"}}))
    controller = nodemark.controller()
    cluster.wait_rule("r")
    stop = threading.Event()

    def fight():
        while not stop.wait(0.01):
            cluster.label("n1", {"fought": "theirs"})

    fighter = threading.Thread(target=fight)
    fighter.start()
    try:
        assert "keeps undoing label fought" in cluster.wait_rule("r", "Conflict")["message"]
        cluster.apply(rule("other", set=TAINT))
        cluster.wait_rule("other")
        stays(lambda: controller.metric("nodemark_repairs_total") < 20, 2)
    finally:
        stop.set()
        fighter.join()
    wait_equal(lambda: cluster.labels("n1")["fought"], "ours")


@pytest.mark.parametrize(
    "fault", [Status(500), Status(429), LoseReply()], ids=["500", "429", "lost"]
)
def test_a_failed_write_is_made_good(cluster, nodemark, proxy, fault):
    cluster.add_node("n1", {"tier": "slow"})
    cluster.apply(rule("r", set={"labels": {"tier": "fast"}}))
    hook = proxy.on("PATCH", "/nodes/n1$", fault, times=2)
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.wait_rule("r")
    assert hook.hits > 0 and cluster.labels("n1")["tier"] == "fast"
    cluster.apply(rule("r", set=TAINT))
    wait_equal(lambda: cluster.labels("n1")["tier"], "slow")


def test_a_write_from_a_stale_view_loses_no_taint(cluster, nodemark, proxy):
    cluster.add_node("n1")
    controller = nodemark.controller("--kubeconfig", proxy.kubeconfig)
    wait_until(lambda: proxy.requests("WATCH", "/nodes$"))
    hold = Hold()
    proxy.on("PATCH", "/nodes/n1$", hold, times=1)
    cluster.apply(rule("r", set=TAINT))
    wait_until(lambda: proxy.requests("PATCH", "/nodes/n1$"))
    proxy.silence_watches("/nodes$")
    cluster.taint("n1", "theirs:NoSchedule")
    hold.release()
    wait_equal(lambda: cluster.taints("n1"), {"theirs:NoSchedule", "k=v:NoSchedule"})
    assert controller.metric("nodemark_node_writes_total", result="stale") == 1


def test_changes_missed_by_an_expired_watch_are_found(cluster, nodemark, proxy):
    cluster.add_node("gone"), cluster.add_node("drifted")
    cluster.apply(rule("r", set=TAINT))
    controller = nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.wait_rule("r")
    proxy.silence_watches("/nodes$")
    cluster.delete("nodes", "gone")
    cluster.untaint("drifted", "k")
    cluster.add_node("new-1"), cluster.add_node("new-2")
    proxy.on("WATCH", "/nodes$", Expire(), times=1)
    proxy.cut_watches("/nodes$")
    wait_until(lambda: all(cluster.taints(name) for name in ("drifted", "new-1", "new-2")))
    assert controller.metric("nodemark_nodes") == 3


def test_readyz_follows_the_api_server_through_a_restart(cluster, nodemark):
    cluster.apply(rule("r", set=TAINT))
    controller = nodemark.controller()
    cluster.stop_apiserver()
    wait_until(lambda: not controller.ready())
    assert controller.get("/healthz")[0] == 200
    cluster.start_apiserver()
    cluster.add_node("n1")
    wait_equal(lambda: cluster.taints("n1"), {"k=v:NoSchedule"})
    wait_until(controller.ready)


def test_a_joining_node_goes_ahead_of_bulk_work(cluster, nodemark, proxy):
    cluster.add_fleet(40)
    controller = nodemark.controller("--kubeconfig", proxy.kubeconfig)
    hold = Hold()
    proxy.on("PATCH", "/nodes/ip-", hold)
    cluster.apply(rule("r", set=TAINT))
    wait_until(lambda: controller.metric("nodemark_queue_depth", lane="bulk") > 0)
    cluster.add_node("joiner")
    wait_equal(lambda: cluster.taints("joiner"), {"k=v:NoSchedule"})
    assert cluster.wait_rule("r", "Progressing")["status"] == "False"
    hold.release()
    cluster.wait_rule("r")
