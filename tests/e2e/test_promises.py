"""The brake's promises, with real Deployments and the real scheduler."""

import time

import pytest
from harness import (
    budget,
    daemon_set,
    free_port,
    node,
    pod,
    rule,
    stays,
    taint,
    toleration,
    wait_equal,
    wait_until,
)
from harness.objects import condition_of
from workload_helpers import deploy, fewest_ready

NO_EXECUTE = {"taints": [taint("k=v:NoExecute")]}
POOL_A = {"matchLabels": {"pool": "a"}}


def tainted(cluster):
    return {n["metadata"]["name"] for n in cluster.items("nodes") if n["spec"].get("taints")}


def test_rules_with_no_limit_of_their_own_share_one(cluster, nodemark, fleet):
    fleet(9, "abc")
    deploy(cluster, "web", 9)
    nodemark.controller()
    rules = [rule(p, nodes={"matchLabels": {"pool": p}}, drain=True) for p in "ab"]
    plan = nodemark.run("plan", "-f", nodemark.file(*rules), "--fail-on", "over-limit", status=3)
    assert "NodeRule/b: Waiting" in plan.stdout
    cluster.apply(rules[0])
    cluster.wait_rule("a")
    cluster.apply(rules[1])
    assert "for NodeRule/a" in cluster.wait_rule("b", "Waiting")["message"]
    assert cluster.cordoned_nodes() == {"n0", "n3", "n6"}
    cluster.apply(
        rule("b", nodes=rules[1]["spec"]["nodes"], drain=True, disruption={"maxNodes": 3})
    )
    cluster.wait_rule("b")
    assert len(cluster.running("web")) == 9


@pytest.mark.parametrize(
    "slip",
    [
        {"drain": True},
        {"set": {"taints": [taint("gpu:NoSchedule")]}},
        {"remove": {"labels": ["pool"]}},
        {"gate": {"taint": {"key": "g"}, "mode": "Always", "conditions": [{"type": "Redy"}]}},
    ],
    ids=["drain", "taint", "label", "gate"],
)
def test_no_rule_takes_the_last_node_of_a_workload(cluster, nodemark, fleet, slip):
    fleet(3)
    deploy(cluster, "web", 2, nodeSelector={"pool": "a"})
    nodemark.controller()
    nodemark.run(
        "plan", "-f", nodemark.file(rule("r", **slip)), "--fail-on", "over-limit", status=3
    )
    cluster.apply(rule("r", **slip))
    message = cluster.wait_rule("r", "OverLimit")["message"]
    assert "ReplicaSet default/web-" in message and "allowStranding" in message
    stalled = cluster.get("noderules", "r")["status"]["conditions"][1]
    assert (stalled["type"], stalled["status"]) == ("Stalled", "True")
    assert not cluster.cordoned_nodes() and not tainted(cluster)
    assert len(cluster.names("nodes", labelSelector="pool")) == 3

    cluster.apply(rule("r", **slip, disruption={"allowStranding": True}))
    wait_until(
        lambda: (
            len(cluster.cordoned_nodes() | tainted(cluster)) == 3
            or not cluster.names("nodes", labelSelector="pool")
        )
    )


def test_what_is_no_outage_needs_no_setting(cluster, nodemark, fleet):
    fleet(4, "ab")
    cluster.add_node("gpu", {"pool": "gpu"})
    deploy(cluster, "web", 4)
    deploy(cluster, "trainer", 1, nodeSelector={"pool": "gpu"})
    job = {"restartPolicy": "Never", "nodeSelector": {"pool": "a"}, "schedulerName": "never"}
    cluster.create(pod("always-pending", owner="Job", **job))
    nodemark.controller()
    cluster.apply(rule("dedicate", nodes=POOL_A, set=NO_EXECUTE))
    cluster.apply(rule("only-gpu", nodes={"matchLabels": {"pool": "gpu"}}, drain=True))
    cluster.apply(rule("empty-pool", nodes={"matchLabels": {"pool": "z"}}, set=NO_EXECUTE))
    for name in ("dedicate", "only-gpu", "empty-pool"):
        cluster.wait_rule(name)
    assert set(cluster.running("web").values()) <= {"n1", "n3"}

    time.sleep(1)  # Creation times have whole seconds.
    for name in fleet(8, "z", "new"):
        wait_equal(lambda name=name: cluster.taints(name), {"k=v:NoExecute"})


def test_a_node_counts_until_its_pods_are_placed(cluster, nodemark, fleet):
    fleet(3)
    deploy(cluster, "big", 3, cores=10)
    controller = nodemark.controller()
    cluster.apply(rule("r", nodes={**POOL_A, "pick": {"count": 1}}, drain=True))
    wait_until(lambda: "nodemark.io/drained" in cluster.annotations("n0"))
    wait_until(lambda: "not Ready elsewhere" in cluster.wait_rule("r", "Progressing")["message"])
    controller.kill()
    cluster.delete("pods", next(iter(cluster.running("big"))), grace=0)
    cluster.taint("n0", "broken:NoSchedule")
    cluster.label("n0", {"pool": None})
    nodemark.controller()
    wait_equal(cluster.cordoned_nodes, set())
    stays(lambda: not cluster.cordoned_nodes(), 3)

    assert "waits for nothing" in nodemark.run("done", "n1", status=1).stderr
    nodemark.run("done", "n0")
    wait_equal(cluster.cordoned_nodes, {"n1"})


def test_a_hold_outlasts_empty_nodes_and_a_restart(cluster, nodemark, kubelet):
    names = [f"n{i}" for i in range(6)]
    for name in names:
        cluster.add_node(name)
        cluster.add_pod(f"job-{name}", name, owner=None)
    controller = nodemark.controller()
    cluster.apply(rule("r", set=NO_EXECUTE))
    cluster.wait_rule("r", "OverLimit")
    controller.kill()
    for name in names[1:]:
        cluster.delete("pods", f"job-{name}", grace=0)
    nodemark.controller()
    wait_until(lambda: "1 pod" in cluster.wait_rule("r", "OverLimit")["message"])
    cluster.add_node("joiner")
    stays(lambda: not tainted(cluster))
    assert "OverLimit" in nodemark.run("plan").stdout


def test_a_held_rule_inherits_no_cordon(cluster, nodemark):
    for i in range(5):
        cluster.add_node(f"n{i}", {"pool": "a"} if i == 0 else {})
    nodemark.controller()
    cluster.apply(rule("wide", cordon=True))
    cluster.wait_rule("wide", "OverLimit")
    cluster.apply(rule("one", nodes=POOL_A, cordon=True))
    wait_equal(cluster.cordoned_nodes, {"n0"})
    cluster.label("n0", {"pool": None})
    wait_equal(cluster.cordoned_nodes, set())


def test_a_pick_and_an_edit_pass_no_limit(cluster, nodemark):
    nodemark.controller()
    cluster.apply(rule("edited", set={"labels": {"a": "b"}}))
    cluster.wait_rule("edited")
    for i in range(6):
        cluster.add_node(f"young{i}")
        cluster.add_pod(f"pod{i}", f"young{i}", owner=None)
    cluster.apply(rule("edited", set=NO_EXECUTE))
    nodes = {"all": True, "pick": {"count": 5}}
    cluster.apply(rule("picks", nodes=nodes, cordon=True, disruption={"maxNodes": 3}))
    cluster.wait_rule("edited", "OverLimit")
    cluster.wait_rule("picks", "OverLimit")
    assert not cluster.cordoned_nodes() and not tainted(cluster)


def test_nodes_that_have_finished_leave_room_for_the_next(cluster, nodemark, kubelet):
    cluster.add_node("spare")
    nodemark.controller()
    cluster.apply(rule("r", nodes=POOL_A, set=NO_EXECUTE, disruption={"maxNodes": 1}))
    for name in ("n0", "n1"):
        cluster.add_node(name)
        cluster.add_pod(f"pod-{name}", name, owner="Job")
        cluster.label(name, {"pool": "a"})
        wait_equal(lambda name=name: cluster.taints(name), {"k=v:NoExecute"})


@pytest.mark.parametrize("tolerated", ["k=v:NoSchedule", ":NoSchedule"])
def test_replacements_that_tolerate_the_stand_in_pass_no_budget(
    cluster, nodemark, kubelet, fleet, tolerated
):
    fleet(1)
    deploy(cluster, "db", 3, tolerations=[toleration(tolerated)])
    cluster.add_budget(budget("db", {"app": "db"}, minAvailable=2))
    nodemark.controller()
    cluster.apply(rule("r", set=NO_EXECUTE))
    cluster.wait_rule("r", "Blocked")
    stays(
        lambda: len(cluster.running("db")) >= 2 and "k=v:NoExecute" not in cluster.taints("n0"), 4
    )
    assert {deletion.reason for deletion in kubelet.deletions} == {"EvictionByEvictionAPI"}


@pytest.mark.parametrize(
    "change", [{"set": NO_EXECUTE}, {"remove": {"labels": ["pool"]}}], ids=["taint", "label"]
)
def test_daemon_set_pods_count_and_keep_their_budget(cluster, nodemark, fleet, change):
    fleet(5)
    cluster.apply(daemon_set("ingress", nodeSelector={"pool": "a"}))
    wait_equal(lambda: len(cluster.running("ingress")), 5)
    cluster.add_budget(budget("ingress", {"app": "ingress"}, minAvailable=4))
    nodemark.controller()
    cluster.apply(rule("r", **change))
    cluster.wait_rule("r", "OverLimit")
    cluster.apply(rule("r", **change, disruption={"maxNodes": 5}))
    assert "ingress" in cluster.wait_rule("r", "Blocked")["message"]
    wait_equal(lambda: len(cluster.running("ingress")), 4)
    stays(lambda: len(cluster.running("ingress")) == 4, 3)


def start_with_webhook(cluster, nodemark, **spec):
    port = free_port()
    nodemark.controller(
        "--webhook-listen", f"127.0.0.1:{port}", "--webhook-url", f"https://127.0.0.1:{port}"
    )
    cluster.apply(rule("r", **spec))
    cluster.wait_rule("r")
    probe = node("probe", {"due": "yes"})
    wait_until(
        lambda: cluster.call("POST", "/api/v1/nodes?dryRun=All", probe)["metadata"].get(
            "annotations"
        )
    )


def test_a_node_that_registers_again_keeps_its_protected_pod(cluster, nodemark, kubelet):
    cluster.start_controllers()
    start_with_webhook(cluster, nodemark, set=NO_EXECUTE)
    cluster.add_pod("db", "n0", {"app": "db"})
    cluster.add_budget(budget("db", {"app": "db"}, minAvailable=1))
    born = cluster.as_kubelet("n0").create(node("n0"))
    assert taint("k=v:NoSchedule") in born["spec"]["taints"]
    cluster.wait_rule("r", "Blocked")
    stays(lambda: not kubelet.deletions)


def test_a_node_that_registers_again_keeps_its_protected_daemon(cluster, nodemark, kubelet, fleet):
    (name,) = fleet(1)
    cluster.apply(daemon_set("store", nodeSelector={"pool": "a"}))
    wait_until(lambda: cluster.running("store"))
    cluster.add_budget(budget("store", {"app": "store"}, minAvailable=1))
    time.sleep(1)  # So that the pod is older than the next Node, to the second.
    due = {"matchLabels": {"due": "yes"}}
    start_with_webhook(cluster, nodemark, nodes=due, set={"labels": {"pool": "b", "seen": "yes"}})
    cluster.delete("nodes", name)
    born = cluster.as_kubelet(name).create(node(name, {"pool": "a", "due": "yes"}))["metadata"][
        "labels"
    ]
    assert (born["pool"], born["seen"]) == ("a", "yes")
    cluster.wait_rule("r", "Blocked")
    stays(lambda: not kubelet.deletions)
    new = cluster.create(node("new", {"pool": "a", "due": "yes"}))
    assert new["metadata"]["labels"]["pool"] == "b"


def test_a_rule_that_no_controller_has_seen_is_not_current(cluster):
    assert cluster.create(rule("r", cordon=True))["status"] == {"observedGeneration": -1}


@pytest.mark.parametrize("first", ["cordoned", "not ready", "relabelled"])
def test_a_node_that_is_out_of_service_is_still_a_second_choice(cluster, nodemark, fleet, first):
    fleet(3, "aab")
    deploy(cluster, "db", 2, nodeSelector={"pool": "a"})
    nodemark.controller()
    if first == "cordoned":
        cluster.kubectl("cordon", "n0")
    elif first == "not ready":
        cluster.taint("n0", "node.kubernetes.io/not-ready:NoSchedule")
    else:
        retire = {"labels": {"pool": "retired"}}
        cluster.apply(rule("first", nodes={"namePatterns": ["n0"]}, drain=True, set=retire))
        cluster.wait_rule("first")
    cluster.apply(rule("last", nodes={"namePatterns": ["n1"]}, drain=True))
    assert "no node to run on" in cluster.wait_rule("last", "OverLimit")["message"]


@pytest.mark.parametrize("stop_seconds", [0, 0.02, 0.05])
def test_replacements_that_come_straight_back_lend_a_budget_no_room(
    cluster, nodemark, kubelet, fleet, stop_seconds
):
    fleet(6, "aaabbb")
    kubelet.stop_seconds["web"] = stop_seconds
    deploy(cluster, "web", 6, tolerations=[toleration(":NoSchedule")])
    cluster.add_budget(budget("web", {"app": "web"}, minAvailable=5))
    nodemark.controller()
    history = cluster.watch("pods")
    cluster.apply(rule("r", nodes=POOL_A, set=NO_EXECUTE))

    def at_rest():
        """The scheduler may put two replacements on one node, and then the budget stops the rule."""
        ready = condition_of(cluster.get("noderules", "r"), "Ready")
        return ready["reason"] == "Synced" or "allows 1 of the 2 pods" in ready["message"]

    wait_until(at_rest)
    stays(lambda: fewest_ready(history) == 5)


def test_the_wait_for_pods_outlasts_a_rename_a_deleted_node_and_a_restart(cluster, nodemark, fleet):
    fleet(3)
    deploy(cluster, "big", 3, cores=10)
    controller = nodemark.controller()
    spec = {"nodes": {**POOL_A, "pick": {"count": 1}}, "drain": True}
    cluster.apply(rule("old", **spec))
    wait_until(lambda: "nodemark done n0" in nodemark.run("plan").stdout)
    cluster.delete("noderules", "old")
    cluster.apply(rule("r", **spec))
    wait_until(lambda: "default/big-" in cluster.wait_rule("r", "Progressing")["message"])

    cluster.delete("nodes", "n0")
    wait_until(lambda: cluster.get("noderules", "r")["status"]["deletedNodes"])
    controller.kill()
    nodemark.controller()
    stays(lambda: not cluster.cordoned_nodes(), 3)
    nodemark.run("done", "n0")
    wait_equal(cluster.cordoned_nodes, {"n1"})
