"""Staged NoExecute, cordons and drains, on the real controller-manager."""

import time

import pytest
from harness import (
    Hold,
    Status,
    budget,
    daemon_set,
    pod,
    rule,
    stays,
    taint,
    toleration,
    wait_equal,
    wait_until,
)

NO_EXECUTE = {"taints": [taint("k=v:NoExecute")]}
DRAINED = "nodemark.io/drained"
SICK = {"conditions": [{"type": "KernelDeadlock", "status": "True"}]}


@pytest.fixture
def guarded(cluster, kubelet):
    """Node n1 with a free pod, and the pod "web" under a budget that allows no eviction."""
    cluster.start_controllers()
    cluster.add_node("n1")
    cluster.add_pod("web", "n1", {"app": "web"})
    cluster.add_pod("free", "n1")
    cluster.add_budget(budget("web-budget", {"app": "web"}, minAvailable=1))


def lift_budget(cluster):
    cluster.add_budget(budget("web-budget", {"app": "web"}, minAvailable=0))


def reasons(kubelet):
    return {deletion.name: deletion.reason for deletion in kubelet.deletions}


def test_no_execute_waits_for_the_budget_and_stops_daemon_sets_last(
    cluster, nodemark, kubelet, guarded
):
    cluster.apply(daemon_set("consul", nodeName="n1"))
    cluster.add_pod("tolerant", "n1", tolerations=[toleration("k")])
    cluster.add_pod("timed", "n1", tolerations=[toleration("k:NoExecute", 3600)])
    consul = wait_until(lambda: cluster.names("pods", labelSelector="app=consul")).pop()
    cluster.apply(rule("r", set={**NO_EXECUTE, "labels": {"a": "1"}}))
    nodemark.controller()

    assert "web-budget" in cluster.wait_rule("r", "Blocked")["message"]
    wait_equal(kubelet.deleted, ["free"])
    stays(lambda: cluster.taints("n1") == {"k=v:NoSchedule"} and kubelet.deleted() == ["free"])
    assert cluster.labels("n1")["a"] == "1"

    lift_budget(cluster)
    wait_equal(kubelet.deleted, ["free", "web", consul])
    assert reasons(kubelet)["web"] == "EvictionByEvictionAPI"
    cluster.wait_rule("r")
    assert cluster.taints("n1") == {"k=v:NoExecute"}
    wait_equal(lambda: cluster.pods_on("n1"), {"tolerant", "timed"})


def test_a_controller_killed_at_each_step_resumes(cluster, nodemark, kubelet, proxy, guarded):
    cluster.apply(rule("r", set=NO_EXECUTE, drain=True))
    kubelet.pause()

    def kill_at(verb, path):
        proxy.clear()
        hook = proxy.on(verb, path, Hold())
        controller = nodemark.controller("--kubeconfig", proxy.kubeconfig)
        wait_until(lambda: hook.hits)
        controller.kill()

    kill_at("PATCH", "/nodes/n1$")
    assert cluster.taints("n1") == set()
    kill_at("POST", "/eviction$")
    assert (cluster.taints("n1"), cluster.cordoned("n1")) == ({"k=v:NoSchedule"}, True)

    waiting = nodemark.controller()
    cluster.wait_rule("r", "Blocked")
    lift_budget(cluster)
    wait_equal(lambda: set(kubelet.deleted()), {"free", "web"})
    stays(lambda: cluster.taints("n1") == {"k=v:NoSchedule"})
    waiting.kill()

    kubelet.resume()
    kill_at("PATCH", "/nodes/n1$")
    nodemark.controller()
    cluster.wait_rule("r")
    assert cluster.taints("n1") == {"k=v:NoExecute"} and DRAINED in cluster.annotations("n1")
    assert set(reasons(kubelet).values()) == {"EvictionByEvictionAPI"}


@pytest.mark.parametrize("clear_after", ["0s", "3s"])
def test_a_cause_that_clears_mid_drain_stops_the_evictions(
    cluster, nodemark, kubelet, guarded, clear_after
):
    cluster.apply(rule("r", when={**SICK, "clearAfter": clear_after}, drain=True, set=NO_EXECUTE))
    controller = nodemark.controller()
    cluster.wait_rule("r")
    assert not cluster.cordoned("n1")
    cluster.set_condition("n1", "KernelDeadlock", "True")
    cluster.wait_rule("r", "Blocked")

    history = cluster.watch("nodes")
    cluster.set_condition("n1", "KernelDeadlock", "False")
    wait_equal(lambda: controller.metric("nodemark_evicting_nodes"), 0)
    lift_budget(cluster)
    wait_until(lambda: not cluster.cordoned("n1"))
    stays(lambda: kubelet.deleted() == ["free"], 2.5)
    assert (cluster.taints("n1"), cluster.annotations("n1")) == (set(), {})
    assert history.events[-1].time - history.events[0].time >= int(clear_after[0])


def test_a_condition_must_hold_for_its_time(cluster, nodemark):
    cluster.add_node("n1"), cluster.add_node("n2")
    when = {"conditions": [{"type": "KernelDeadlock", "status": "True", "for": "5m"}]}
    cluster.apply(rule("r", when=when, cordon=True))
    nodemark.controller()
    cluster.set_condition("n1", "KernelDeadlock", "True", seconds_ago=298)
    cluster.set_condition("n2", "KernelDeadlock", "True")
    wait_until(lambda: cluster.cordoned("n1"))
    assert not cluster.cordoned("n2")


def test_an_administrators_cordon_is_never_lifted(cluster, nodemark):
    for name in ("theirs", "ours"):
        cluster.add_node(name, taints=["karpenter.sh/disrupted:NoSchedule"])
    cluster.kubectl("cordon", "theirs")
    cluster.apply(rule("r", when={"taints": [{"key": "karpenter.sh/disrupted"}]}, drain=True))
    nodemark.controller()
    wait_until(lambda: all(DRAINED in cluster.annotations(name) for name in ("theirs", "ours")))
    for name in ("theirs", "ours"):
        cluster.untaint(name, "karpenter.sh/disrupted")
        wait_equal(lambda name=name: cluster.annotations(name), {})
    assert (cluster.cordoned("theirs"), cluster.cordoned("ours")) == (True, False)


def test_a_drain_waits_on_local_data_and_takes_late_arrivals(cluster, nodemark, kubelet):
    cluster.add_node("n1")
    cluster.add_pod("bare", "n1", owner=None)
    cluster.add_pod("scratch", "n1", volumes=[{"name": "tmp", "emptyDir": {}}])
    cluster.add_pod("daemon", "n1", owner="DaemonSet")
    cluster.add_pod("mirror", "n1", owner=None, annotations={"kubernetes.io/config.mirror": "x"})
    cluster.add_pod("nodemark-0", "n1")
    cluster.apply(rule("r", drain=True))
    nodemark.controller(env={"POD_NAME": "nodemark-0"})
    message = cluster.wait_rule("r", "Blocked")["message"]
    assert (
        "default/bare" in message and "default/scratch" in message and "deleteLocalData" in message
    )

    cluster.create(pod("returner", "n1", tolerations=[toleration()]))
    cluster.create(pod("late", "n1"))
    wait_equal(kubelet.deleted, ["late"])
    cluster.delete("pods", "returner", grace=0)

    cluster.apply(rule("r", drain=True, disruption={"deleteLocalData": True}))
    cluster.wait_rule("r")
    assert cluster.pods_on("n1") == {"daemon", "mirror"}
    assert kubelet.deleted()[-1] == "nodemark-0"


@pytest.mark.parametrize("disruption", [{"ignoreBudgets": True}, {"forceAfter": "2s"}])
@pytest.mark.parametrize("action", [{"set": NO_EXECUTE}, {"drain": True}], ids=["taint", "drain"])
def test_budgets_are_passed_over_only_when_asked(
    cluster, nodemark, kubelet, guarded, action, disruption
):
    cluster.apply(rule("r", disruption=disruption, **action))
    nodemark.controller()
    wait_equal(lambda: cluster.pods_on("n1"), set())
    cluster.wait_rule("r")
    evicted = {
        name for name, reason in reasons(kubelet).items() if reason == "EvictionByEvictionAPI"
    }
    assert evicted == (set() if "ignoreBudgets" in disruption else {"free"})


def test_evictions_wait_for_the_delay(cluster, nodemark, kubelet):
    cluster.add_node("n1")
    cluster.add_pod("web", "n1")
    nodemark.controller()
    started = time.monotonic()
    cluster.apply(rule("r", drain=True, disruption={"delay": "2s"}))
    cluster.wait_rule("r")
    (deletion,) = kubelet.deletions
    assert deletion.time - started >= 2


@pytest.mark.parametrize("idle_notice", [False, True])
def test_labels_cordon_and_stand_in_land_in_one_write(cluster, nodemark, guarded, idle_notice):
    controller = nodemark.controller()
    if idle_notice:
        nodemark.run("notify", "n1", "Rebalance")
        wait_until(lambda: controller.metric("nodemark_node_writes_total", result="ok"))
    history = cluster.watch("nodes")
    cluster.apply(rule("r", set={**NO_EXECUTE, "labels": {"a": "1"}}, cordon=True))
    first = wait_until(
        lambda: [e.object for e in history.events if "a" in e.object["metadata"]["labels"]]
    )[0]
    assert first["spec"]["unschedulable"] and taint("k=v:NoSchedule") in first["spec"]["taints"]


def test_harmless_marks_land_when_pods_cannot_be_listed(cluster, nodemark, proxy):
    cluster.add_node("n1")
    proxy.on("GET", "/pods", Status(500))
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.apply(rule("r", set={**NO_EXECUTE, "labels": {"a": "1"}}))
    cluster.wait_rule("r", "Blocked")
    wait_until(lambda: "a" in cluster.labels("n1"))
    assert cluster.taints("n1") == set()


def test_a_rule_says_that_no_node_reports_its_condition(cluster, nodemark):
    cluster.add_node("n0")
    nodemark.controller()
    wanted = rule("r", when={"conditions": [{"type": "KernelDeadLock"}]}, drain=True)
    absent = 'none of its nodes reports the condition "KernelDeadLock"'
    assert absent in nodemark.run("plan", "-f", nodemark.file(wanted)).stdout
    cluster.apply(wanted)
    assert absent in cluster.wait_rule("r")["message"]
    cluster.set_condition("n0", "KernelDeadlock", "False")
    assert 'its nodes report "KernelDeadlock"' in cluster.wait_rule("r", "Invalid")["message"]
    nodemark.run("plan", "-f", nodemark.file(wanted), status=1)
    cluster.set_condition("n0", "KernelDeadLock", "False")
    assert "condition" not in cluster.wait_rule("r")["message"]
