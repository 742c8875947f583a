"""status, drain, cordon, uncordon, pause and resume."""

import pytest
from harness import Hold, Status, node_budget, rule, stays, taint, wait_equal, wait_until
from notice_helpers import add_guarded_pod, reboot
from workload_helpers import deploy, phase_of

HOSTILE = 'disk \x1b[2J"swap"\nnode/n9 drained'


def status(nodemark):
    return nodemark.run("status", "-o", "json").json()


def test_drain_makes_a_rule_that_says_why_and_uncordon_ends_it(cluster, nodemark, fleet):
    names = fleet(6)
    deploy(cluster, "web", 6)
    nodemark.controller()
    drained = nodemark.run("drain", *names[:4], "node/n4", "--reason", HOSTILE, "--for", "2d")
    assert "node/n4 drained" in drained.stdout and set(cluster.running("web").values()) == {"n5"}
    (made,) = cluster.items("noderules")
    assert made["spec"]["disruption"] == {"maxNodes": 5} and made["spec"]["expires"]
    assert made["metadata"]["annotations"]["nodemark.io/requested-by"]
    assert {n["reason"] for n in status(nodemark)["nodes"]} == {HOSTILE}
    screen = nodemark.run("status").stdout
    assert "swap" in screen and "\x1b" not in screen and "\nnode/n9" not in screen

    reboot(cluster, "n0")
    stays(lambda: cluster.cordoned("n0"))
    nodemark.run("uncordon", "n0")
    assert cluster.cordoned_nodes() == set(names[1:5])
    nodemark.run("uncordon", *names)
    assert not cluster.cordoned_nodes() and not cluster.items("noderules")


def test_a_cordon_expires_and_the_next_one_clears_it_away(cluster, nodemark):
    for name in "ab":
        cluster.add_node(name)
    nodemark.controller()
    nodemark.run("cordon", "a", "--reason", "link", "--for", "1h")
    nodemark.run("cordon", "a", "--reason", "link", "--for", "2s")
    assert cluster.cordoned("a")
    (name,) = cluster.names("noderules")
    cluster.wait_rule(name, "Expired")
    nodemark.run("cordon", "b", "--reason", "link")
    assert cluster.cordoned_nodes() == {"b"} and name not in cluster.names("noderules")


def test_a_drain_says_what_stops_it(cluster, nodemark, fleet):
    fleet(2)
    deploy(cluster, "web", 2)
    nodemark.controller()
    assert "n7" in nodemark.run("drain", "n0", "n7", "--reason", "x", status=1).stderr
    assert (
        "--allow-stranding" in nodemark.run("drain", "n0", "n1", "--reason", "x", status=1).stderr
    )
    assert not cluster.items("noderules") and not cluster.cordoned_nodes()

    cluster.add_pod("bare", "n0", owner=None)
    blocked = nodemark.run("drain", "n0", "--reason", "x", "--timeout", "3s", status=1).stderr
    assert "default/bare" in blocked and "goes on" in blocked
    nodemark.run("drain", "n0", "--reason", "x", "--delete-local-data")


@pytest.mark.parametrize("words", [["drain", "n0"], ["cordon", "n0", "--reason", " "], ["pause"]])
def test_a_reason_is_required(offline, words):
    assert "--reason" in offline.run(*words, status=2).stderr


def test_uncordon_says_who_else_holds_a_node(cluster, nodemark):
    for name in "ab":
        cluster.add_node(name)
    nodemark.controller()
    cluster.apply(rule("r", nodes={"namePatterns": ["a"]}, cordon=True))
    cluster.kubectl("cordon", "b")
    nodemark.run("cordon", "a", "b", "--reason", "x")
    said = nodemark.run("uncordon", "a", "b", status=1).stderr
    assert "NodeRule/r" in said and "kubectl uncordon b" in said
    assert cluster.cordoned_nodes() == {"a", "b"}


@pytest.mark.parametrize("which", [[], ["r"]], ids=["all", "rule"])
def test_a_pause_stops_evictions_and_turns_but_no_repair(cluster, nodemark, kubelet, which):
    for name in ("n0", "n1", "spare"):
        cluster.add_node(name)
    add_guarded_pod(cluster, "db", "n0")
    nodemark.controller()
    marks = {"labels": {"a": "b"}}
    cluster.apply(rule("r", nodes={"namePatterns": ["n."]}, drain=True, set=marks, rollout={}))
    cluster.wait_rule("r", "Blocked")
    nodemark.run("pause", *which, "--reason", "sales week")
    assert "sales week" in cluster.wait_rule("r", "Paused")["message"]
    assert "nodemark resume" in nodemark.run("status").stdout
    cluster.delete("poddisruptionbudgets", "db")
    cluster.label("n0", {"a": None})
    wait_until(lambda: "a" in cluster.labels("n0"))
    stays(lambda: not kubelet.deletions and cluster.cordoned_nodes() == {"n0"}, 2)
    nodemark.run("resume", *which)
    cluster.wait_rule("r")
    assert "did you mean r?" in nodemark.run("resume", "rr", status=1).stderr


def test_a_pause_does_not_end_a_hold(cluster, nodemark):
    for i in range(5):
        cluster.add_node(f"n{i}")
        cluster.add_pod(f"p{i}", f"n{i}", owner=None)
    nodemark.controller()
    cluster.apply(rule("r", set={"taints": [taint("k:NoExecute")]}))
    cluster.wait_rule("r", "OverLimit")
    for i in range(4):
        cluster.delete("pods", f"p{i}", grace=0)
    nodemark.run("pause", "r", "--reason", "x")
    nodemark.run("resume", "r")
    cluster.wait_rule("r", "OverLimit")
    stays(lambda: not cluster.taints("n0"), 2)


@pytest.mark.parametrize("flags", [[], ["--leader-elect"]], ids=["alone", "elected"])
def test_the_commands_say_when_no_controller_is_running(cluster, nodemark, flags):
    cluster.add_node("n0")
    assert status(nodemark)["controller"]["alive"] is False
    controller = nodemark.controller(*flags)
    wait_until(lambda: status(nodemark)["controller"]["alive"])
    controller.stop()
    assert "No controller is running" in nodemark.run("status").stdout
    assert "no controller" in nodemark.run("drain", "n0", "--reason", "x", status=1).stderr
    assert "no controller" in nodemark.run("pause", "--reason", "x").stderr
    controller = nodemark.controller(*flags)
    wait_until(lambda: status(nodemark)["controller"]["alive"])
    controller.kill()
    wait_equal(lambda: status(nodemark)["controller"]["alive"], False)


def test_status_fits_a_screen_and_puts_what_is_stuck_first(cluster, nodemark):
    names = cluster.add_fleet(150)
    cluster.add_node("zz")
    add_guarded_pod(cluster, "db", "zz")
    nodemark.controller()
    for i in range(12):
        cluster.apply(node_budget(f"b{i}", maxUnavailable=200))
        cluster.apply(rule(f"wide{i}", cordon=True))
    nodemark.run("cordon", *names[:60], "--reason", "rack " * 100)
    stuck = {"drain": True, "rollout": {}, "disruption": {"allowStranding": True}}
    cluster.apply(rule("r", nodes={"namePatterns": ["zz"]}, **stuck))
    wait_until(lambda: status(nodemark)["nodes"][0]["blockedBy"])
    first = status(nodemark)["nodes"][0]
    assert (first["name"], first["source"], first["phase"]) == ("zz", "NodeRule/r", "Evicting")
    assert "PodDisruptionBudget db" in first["blockedBy"] and first["since"]
    screen = nodemark.run("status").stdout
    assert len(screen.splitlines()) <= 40 and max(map(len, screen.splitlines())) <= 120
    assert "PodDisruptionBudget db" in screen and "us-east-2a" in screen and "0/1" in screen
    watching = nodemark.start("status", "--watch")
    wait_until(lambda: watching.output().count("is running") >= 2)


def test_nodes_groups_those_that_are_alike(cluster, nodemark):
    for i in range(6):
        cluster.add_node(f"n{i}", taints=["odd:NoSchedule"] if i == 5 else [])
    shown = nodemark.run("nodes").stdout
    assert "n0 and 4 more" in shown and "n5" in shown and "n3" not in shown
    assert "n3" in nodemark.run("nodes", "--each").stdout


def test_a_hold_says_what_it_replaces_and_a_refused_one_puts_that_back(cluster, nodemark, fleet):
    fleet(2)
    deploy(cluster, "web", 2)
    nodemark.controller()
    nodemark.run("cordon", "n0", "n1", "--reason", "first", "--allow-stranding")
    refused = nodemark.run("drain", "n0", "n1", "--reason", "second", status=1).stderr
    assert "replaces the cordon" in refused and "(first)" in refused and "withdrawn" in refused
    (hold,) = cluster.items("noderules")
    assert "drain" not in hold["spec"] and cluster.cordoned("n0") and cluster.pods_on("n0")


def test_two_uncordons_of_one_hold_both_count(cluster, nodemark, proxy):
    for name in "abc":
        cluster.add_node(name)
    nodemark.controller()
    nodemark.run("cordon", "a", "b", "c", "--reason", "rack")
    late = Hold()
    patch = proxy.on("PATCH", "/noderules/", late, times=1)
    slow = nodemark.start("uncordon", "a", "--kubeconfig", proxy.kubeconfig)
    wait_until(lambda: patch.hits)
    nodemark.run("uncordon", "b")
    late.release()
    assert slow.wait() == 0 and cluster.cordoned_nodes() == {"c"}


def test_pause_takes_only_a_rules_kind(cluster, nodemark):
    cluster.apply(rule("gpu", cordon=True))
    assert (
        "NodeBudget/gpu"
        in nodemark.run("pause", "NodeBudget/gpu", "--reason", "x", status=1).stderr
    )
    for name in ("NodeRule/gpu", "noderule.nodemark.io/gpu"):
        assert nodemark.run("pause", name, "--reason", "x").stdout == "NodeRule/gpu paused\n"


def test_a_rule_that_is_only_named_like_a_hold_stops_no_reboot(cluster, nodemark):
    cluster.add_node("n0")
    nodemark.controller()
    cluster.apply(rule("hold-gpu", set={"labels": {"a": "b"}}))
    cluster.wait_rule("hold-gpu")
    cluster.apply(rule("r", reboot=True))
    wait_equal(lambda: phase_of(cluster, "n0"), "Rebooting")


def test_a_drain_fails_if_a_pod_comes_back(cluster, nodemark, fleet):
    fleet(1)
    deploy(cluster, "ingress", 1, tolerations=[{"operator": "Exists", "effect": "NoSchedule"}])
    plan = nodemark.run("plan", "-f", nodemark.file(rule("r", drain=True))).stdout
    assert "may run on a drained node" in plan
    nodemark.controller()
    done = nodemark.run("drain", "n0", "--reason", "disk", status=1)
    assert "not empty" in done.stderr and "default/ingress-" in done.stderr
    assert "drained" not in done.stdout and cluster.cordoned("n0")


def test_a_pause_says_whose_it_replaces(cluster, nodemark):
    assert "no pause" in nodemark.run("resume").stderr
    nodemark.run("pause", "--reason", "INC-1")
    assert "INC-1" in nodemark.run("pause", "--reason", "other").stderr


def test_uncordon_leaves_a_hold_that_was_made_meanwhile(cluster, nodemark, proxy):
    cluster.add_node("a")
    nodemark.controller()
    nodemark.run("cordon", "a", "--reason", "first")
    late = Hold()
    deletion = proxy.on("DELETE", "/noderules/", late, times=1)
    slow = nodemark.start("uncordon", "a", "--kubeconfig", proxy.kubeconfig)
    wait_until(lambda: deletion.hits)
    nodemark.run("cordon", "a", "--reason", "pulling the disk")
    late.release()
    slow.wait()
    assert cluster.names("noderules") and cluster.cordoned("a")


def test_uncordon_clears_away_a_hold_that_an_interrupted_one_had_ended(cluster, nodemark, proxy):
    cluster.add_node("a")
    nodemark.controller()
    nodemark.run("cordon", "a", "--reason", "link")
    proxy.on("DELETE", "/noderules/", Status(500), times=1)
    nodemark.run("uncordon", "a", "--kubeconfig", proxy.kubeconfig)
    assert cluster.names("noderules")
    nodemark.run("uncordon", "a")
    assert not cluster.names("noderules")
