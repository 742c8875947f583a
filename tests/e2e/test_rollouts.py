"""Nodes take turns, with real Deployments and the real scheduler."""

import collections
import json
import time

import pytest
from harness import budget, node_budget, rule, stays, taint, wait_equal, wait_until
from harness.objects import condition_of
from harness.server import Server
from notice_helpers import add_guarded_pod, reasons, reboot
from workload_helpers import deploy, fewest_ready, most_cordoned_at_once, phase_of

NO_EXECUTE = {"taints": [taint("k=v:NoExecute")]}
POOL_A = {"matchLabels": {"pool": "a"}}
WAITING = "nodemark.io/waiting:PreferNoSchedule"


def window(opens_in, closes_in):
    start, end = (
        time.strftime("%H:%M:%S", time.gmtime(time.time() + s)) for s in (opens_in, closes_in)
    )
    return {"start": start, "end": end, "timeZone": "UTC"}


def until_done(maxNodes=1, **rollout):  # noqa: N803
    return rule(
        "r", drain=True, rollout={"until": "Done", **rollout}, disruption={"maxNodes": maxNodes}
    )


def add_nodes(cluster, count):
    for i in range(count):
        cluster.add_node(f"n{i}")


def finish(cluster, nodemark, *names):
    """The turns of just these nodes are under way, and are ended."""
    wait_equal(cluster.cordoned_nodes, set(names))
    wait_until(lambda: all(phase_of(cluster, name) == "Drained" for name in names))
    nodemark.run("done", *names)


def test_sixty_busy_nodes_are_dedicated_three_at_a_time(cluster, nodemark, kubelet, fleet):
    pool = fleet(60)
    deploy(cluster, "web", 120, cores=1)
    fleet(12, "b", "other")
    cluster.add_budget(budget("web", {"app": "web"}, maxUnavailable=4))
    nodemark.controller()
    before, busy = set(cluster.running("web")), set(cluster.running("web").values())
    assert busy == set(pool)
    too_wide = rule("r", nodes=POOL_A, set=NO_EXECUTE)
    cluster.apply(too_wide)
    assert "spec.rollout" in cluster.wait_rule("r", "OverLimit")["message"]

    wanted = rule("r", nodes=POOL_A, set=NO_EXECUTE, rollout={}, disruption={"maxNodes": 3})
    planned = nodemark.run("plan", "-f", nodemark.file(wanted), "-o", "json").json()["turns"]
    pods, nodes = cluster.watch("pods"), cluster.watch("nodes")
    cluster.apply(wanted)
    cluster.wait_rule("r", timeout=300)
    assert sorted(kubelet.deleted()) == sorted(before)
    assert fewest_ready(pods) >= 116 and all(cluster.taints(n) == {"k=v:NoExecute"} for n in pool)
    assert "60/60" in cluster.kubectl("get", "noderules").stdout

    in_turn, began = set(), []
    for event in nodes.events:
        if '"turn"' in event.object["metadata"].get("annotations", {}).get(
            "nodemark.io/ledger-extension", ""
        ):
            began += [] if event.name in in_turn else [event.name]
            in_turn.add(event.name)
        else:
            in_turn.discard(event.name)
        assert len(in_turn) <= 3
    order = [name for turn in planned for name in turn["nodes"]]
    assert len(planned) == 20 and all(abs(order.index(n) - i) < 3 for i, n in enumerate(began))


def test_a_rollout_whose_pods_have_no_room_stops_after_its_first_turns(cluster, nodemark, fleet):
    fleet(5)
    deploy(cluster, "big", 5, cores=10)
    fleet(1, "b", "small")
    nodemark.controller()
    rollout = {"timeout": "6s"}
    cluster.apply(rule("r", nodes=POOL_A, drain=True, rollout=rollout))
    message = cluster.wait_rule("r", "Halted")["message"]
    assert "n1" in message and "default/big-" in message and "nodemark done n1" in message
    assert condition_of(cluster.get("noderules", "r"), "Stalled")["status"] == "True"
    assert cluster.cordoned_nodes() == {"n0", "n1"} and len(cluster.running("big")) == 4
    wait_until(lambda: "Halted" in reasons(cluster, "n1"))
    fleet(4, "b", "more")
    cluster.wait_rule("r")


def test_a_rollout_that_would_strand_a_workload_is_held_whole(cluster, nodemark, fleet):
    fleet(3)
    deploy(cluster, "web", 3)
    nodemark.controller()
    cluster.apply(rule("r", drain=True, rollout={}))
    assert "no node to run on" in cluster.wait_rule("r", "OverLimit")["message"]
    assert not any(cluster.taints(f"n{i}") for i in range(3))

    # With until, only the nodes in a turn count.
    cluster.apply(until_done(3))
    finish(cluster, nodemark, "n0", "n1")
    finish(cluster, nodemark, "n2")
    cluster.wait_rule("r")


def test_a_closing_window_gives_a_node_back_and_it_is_first_next_time(cluster, nodemark, kubelet):
    add_nodes(cluster, 3)
    add_guarded_pod(cluster, "db", "n1")
    cluster.set_condition("n0", "Ready", "False")
    nodemark.controller()
    cluster.apply(until_done(windows=[window(-60, 6)]))
    wait_equal(cluster.cordoned_nodes, {"n1"})
    assert cluster.taints("n2") == {WAITING}
    assert "next window" in cluster.wait_rule("r", "Waiting")["message"]
    wait_until(lambda: not any(cluster.taints(f"n{i}") for i in range(3)))
    assert (
        not cluster.cordoned_nodes()
        and cluster.get("noderules", "r")["status"]["rollout"]["nextWindow"]
    )
    wait_until(lambda: "TurnInterrupted" in reasons(cluster, "n1"))

    cluster.set_condition("n0", "Ready", "True")
    cluster.delete("poddisruptionbudgets", "db")
    cluster.apply(until_done(windows=[window(4, 600)]))
    stays(lambda: not kubelet.deletions, 2)
    finish(cluster, nodemark, "n1")
    wait_equal(cluster.cordoned_nodes, {"n0"})


def test_a_node_that_outlasts_its_windows_is_still_reported_in_the_morning(cluster, nodemark):
    add_nodes(cluster, 2)
    add_guarded_pod(cluster, "db", "n0")
    nodemark.controller()
    cluster.apply(until_done(timeout="7s", windows=[window(-60, 5), window(8, 14)]))
    cluster.wait_rule("r", "Halted")
    wait_equal(cluster.cordoned_nodes, set())
    assert "(n0): its turns have taken" in cluster.wait_rule("r", "Blocked")["message"]


def test_a_node_that_lacks_the_label_of_the_groups_goes_alone(cluster, nodemark):
    add_nodes(cluster, 2)
    planned = nodemark.run("plan", "-f", nodemark.file(until_done(2, groupBy="zone")), "-o", "json")
    assert [turn["nodes"] for turn in planned.json()["turns"]] == [["n0"], ["n1"]]
    assert "no node has metadata.labels['zone']" in planned.stderr


def test_a_closing_window_loses_no_taint_that_the_rule_had_before(cluster, nodemark):
    add_nodes(cluster, 1)
    add_guarded_pod(cluster, "db", "n0")
    nodemark.controller()
    cluster.apply(rule("r", set={"taints": [taint("k=v:NoSchedule")]}))
    cluster.wait_rule("r")
    history = cluster.watch("nodes")
    cluster.apply(rule("r", set=NO_EXECUTE, rollout={"windows": [window(-60, 3)]}))
    cluster.wait_rule("r", "Blocked")
    cluster.wait_rule("r", "Waiting")
    assert all(taint("k=v:NoSchedule") in n["spec"]["taints"] for n in history.history("n0"))


def test_each_node_has_one_turn_a_round(cluster, nodemark):
    add_nodes(cluster, 2)
    marks = {"labels": {"state": "maintenance"}}
    controller = nodemark.controller()
    first = until_done(round="one")
    first["spec"]["set"] = marks
    cluster.apply(first)
    wait_equal(cluster.cordoned_nodes, {"n0"})
    assert "state" in cluster.labels("n0") and "state" not in cluster.labels("n1")
    assert cluster.annotations("n0")["karpenter.sh/do-not-disrupt"] == "true"
    time.sleep(1)  # Creation times have whole seconds.
    cluster.add_node("joiner")
    finish(cluster, nodemark, "n0")
    finish(cluster, nodemark, "n1")
    cluster.wait_rule("r")
    assert set(cluster.annotations("n0")) == {
        "nodemark.io/ledger-extension"
    } and "state" not in cluster.labels("n0")

    controller.kill()
    cluster.apply(until_done(3, round="one"))
    nodemark.controller()
    cluster.wait_rule("r")
    cluster.apply(until_done(3, round=2))
    finish(cluster, nodemark, "joiner", "n0", "n1")
    cluster.wait_rule("r")
    cluster.delete("noderules", "r")
    wait_equal(lambda: cluster.annotations("n0"), {})


def test_a_node_is_given_back_only_once_it_is_ready_and_past_its_gates(cluster, nodemark):
    add_nodes(cluster, 1)
    cluster.set_condition("n0", "NetReady", "True")
    nodemark.controller()
    cluster.apply(
        rule(
            "g",
            gate={"taint": {"key": "g"}, "mode": "Always", "conditions": [{"type": "NetReady"}]},
        )
    )
    cluster.apply(rule("r", drain=True, rollout={"until": "Rebooted"}))
    wait_equal(lambda: phase_of(cluster, "n0"), "Drained")
    for kind in ("Ready", "NetReady"):
        cluster.set_condition("n0", kind, "False")
    reboot(cluster, "n0")
    for kind in ("Ready", "NetReady"):
        stays(lambda: cluster.cordoned("n0"))
        cluster.set_condition("n0", kind, "True")
    cluster.wait_rule("r")
    assert not cluster.cordoned("n0")


def test_one_group_at_a_time_and_never_two_of_the_control_plane(cluster, nodemark):
    role = {"node-role.kubernetes.io/control-plane": ""}
    for name, zone in {"a1": "y", "a2": "x", "a3": "y", "a4": "x"}.items():
        cluster.add_node(name, {"zone": zone} | (role if zone == "y" else {}))
    wanted = until_done(3, groupBy="zone")
    turns = [
        t["nodes"]
        for t in nodemark.run("plan", "-f", nodemark.file(wanted), "-o", "json").json()["turns"]
    ]
    assert turns == [["a2", "a4"], ["a1"], ["a3"]]
    nodemark.controller()
    cluster.apply(wanted)
    for names in turns:
        finish(cluster, nodemark, *names)
    cluster.wait_rule("r")


def test_under_when_the_longest_waiting_is_next(cluster, nodemark):
    add_nodes(cluster, 3)
    nodemark.controller()
    sick = until_done()
    sick["spec"]["when"] = {"conditions": [{"type": "Sick"}]}
    cluster.apply(sick)
    for name in ("n1", "n2", "n0"):
        cluster.set_condition(name, "Sick", "True")
        wait_until(lambda name=name: cluster.cordoned(name) or cluster.taints(name))
    wait_equal(lambda: phase_of(cluster, "n1"), "Drained")
    cluster.set_condition("n1", "Sick", "False")
    stays(lambda: cluster.cordoned_nodes() == {"n1"})
    for name in ("n1", "n2", "n0"):
        finish(cluster, nodemark, name)
    cluster.wait_rule("r")
    cluster.set_condition("n1", "Sick", "True")
    finish(cluster, nodemark, "n1")


def test_pods_that_must_finish_are_left_to(cluster, nodemark, kubelet):
    add_nodes(cluster, 1)
    cluster.add_pod("trainer", "n0", {"app": "trainer"}, owner="Job")
    cluster.add_pod("shy", "n0", owner="Job", annotations={"karpenter.sh/do-not-disrupt": "true"})
    cluster.add_pod("web", "n0")
    wanted = rule("r", drain=True, rollout={"waitForPods": {"app": "trainer"}})
    assert nodemark.run("plan", "-f", nodemark.file(wanted)).stdout.count("when it finishes") == 2
    nodemark.controller()
    cluster.apply(wanted)
    assert "default/trainer" in cluster.wait_rule("r", "Waiting")["message"]
    for name in ("trainer", "shy"):
        cluster.patch("pods", f"{name}/status", {"status": {"phase": "Succeeded"}})
    cluster.wait_rule("r")
    assert kubelet.deleted() == ["web"]


def test_settle_and_a_node_budget_pace_the_turns(cluster, nodemark):
    add_nodes(cluster, 3)
    cluster.apply(node_budget("all", maxUnavailable=1))
    nodemark.controller()
    history = cluster.watch("nodes")
    cluster.apply(until_done(3, settle="3s"))
    finish(cluster, nodemark, "n0")
    wait_equal(cluster.cordoned_nodes, set())
    stays(lambda: not cluster.cordoned_nodes(), 1.5)
    finish(cluster, nodemark, "n1")
    assert most_cordoned_at_once(history) == 1


def test_done_sends_a_node_that_cannot_be_drained_to_the_back(cluster, nodemark):
    add_nodes(cluster, 2)
    add_guarded_pod(cluster, "db", "n0")
    nodemark.controller()
    cluster.apply(
        rule("r", drain=True, rollout={"timeout": "2s"}, disruption={"allowStranding": True})
    )
    assert "PodDisruptionBudget db" in cluster.wait_rule("r", "Halted")["message"]
    nodemark.run("done", "n0")
    wait_until(lambda: "nodemark.io/drained" in cluster.annotations("n1"))


def test_apply_runs_a_rollout_and_stops_at_a_halt(cluster, nodemark, kubelet, fleet):
    fleet(4, "aaab")
    deploy(cluster, "web", 4)
    nodemark.run("apply", "-f", nodemark.file(rule("d", nodes=POOL_A, set=NO_EXECUTE, rollout={})))
    assert set(cluster.running("web").values()) == {"n3"}
    late = rule("r", nodes=POOL_A, drain=True, rollout={"until": "Rebooted", "timeout": "1s"})
    assert "Halted" in nodemark.run("apply", "-f", nodemark.file(late), status=1).stderr
    assert cluster.cordoned_nodes() == {"n0"}


def test_each_step_is_told(cluster, nodemark):
    add_nodes(cluster, 1)
    with Server() as chat:
        env = {
            "WEBHOOK_URL": chat.url,
            "WEBHOOK_TEMPLATE": '{"step": "{{ .State }}", "on": "{{ .NodeName }}"}',
        }
        controller = nodemark.controller(env=env)
        cluster.apply(until_done())
        finish(cluster, nodemark, "n0")
        steps = collections.Counter(["TurnStarted", "TurnDrained", "Verifying", "TurnEnded"])
        wait_equal(
            lambda: collections.Counter(json.loads(c.body)["step"] for c in chat.calls), steps
        )
    wait_until(lambda: set(steps) <= reasons(cluster, "n0"))
    wait_equal(lambda: controller.metric("nodemark_rollout_nodes", state="done"), 1)
    assert controller.metric("nodemark_turn_duration_seconds_count") == 1


@pytest.mark.parametrize("rollout", [None, {"until": "Done"}])
def test_a_rule_is_released_when_it_expires(cluster, nodemark, rollout):
    add_nodes(cluster, 1)
    nodemark.controller()
    soon = time.strftime("%FT%TZ", time.gmtime(time.time() + 4))
    cluster.apply(rule("r", drain=True, expires=soon, **({"rollout": rollout} if rollout else {})))
    wait_until(lambda: cluster.cordoned("n0"))
    assert cluster.wait_rule("r", "Expired")["status"] == "True"
    assert not cluster.cordoned("n0") and not cluster.annotations("n0")
