"""The agent's sentinel and signal. Each machine's PID 1 is a process that the test has started."""

import sys
import time

import pytest
from harness import LoseReply, rule, stays, wait_equal, wait_until
from harness.objects import condition_of, timestamp
from harness.process import Process, clean_env
from notice_helpers import reboot
from workload_helpers import deploy, most_cordoned_at_once, phase_of

INIT = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [39])
print("up", flush=True)
while signal.sigwait([39]):
    print("reboot", flush=True)
"""
WHEN_DUE = {"conditions": [{"type": "RebootRequired"}]}


class Machine:
    def __init__(self, cluster, nodemark, name):
        self.cluster, self.nodemark, self.name = cluster, nodemark, name
        self.sentinel = nodemark.folder / f"{name}-reboot-required"
        log = nodemark.folder / f"{name}-init.log"
        self.init = Process([sys.executable, "-c", INIT], log, clean_env(nodemark.folder))
        wait_until(lambda: "up" in self.init.output())

    def start_agent(self, *more):
        flags = ("--reboot-sentinel", self.sentinel, "--reboot-pid", self.init.pid)
        self.agent = self.nodemark.agent(self.name, *flags, *more)

    def signals(self):
        return self.init.output().count("reboot")

    def go_down(self):
        wait_equal(self.signals, 1)
        self.agent.kill()
        self.cluster.set_condition(self.name, "Ready", "Unknown")

    def come_back(self):
        self.sentinel.unlink(missing_ok=True)
        reboot(self.cluster, self.name)
        self.cluster.set_condition(self.name, "Ready", "True")
        self.start_agent()


@pytest.fixture
def machines(cluster, nodemark):
    made = []

    def make(names, *flags):
        for name in names:
            made.append(Machine(cluster, nodemark, name))
            made[-1].start_agent(*flags)
        return made

    yield make
    for machine in made:
        machine.init.kill()


def required(cluster, name):
    return condition_of(cluster.node(name), "RebootRequired").get("status")


def test_the_condition_follows_the_sentinel(cluster, nodemark, tmp_path):
    cluster.add_node("n0")
    sentinel = tmp_path / "run" / "reboot-required"
    agent = nodemark.agent("n0", "--reboot-sentinel", sentinel)
    wait_equal(lambda: required(cluster, "n0"), "Unknown")
    sentinel.parent.mkdir()
    wait_equal(lambda: required(cluster, "n0"), "False")
    sentinel.touch()
    wait_equal(lambda: required(cluster, "n0"), "True")
    assert agent.metric("nodemark_reboot_required") == 1
    assert condition_of(cluster.node("n0"), "Ready")["status"] == "True"

    nodemark.controller()
    cluster.apply(rule("r", when=WHEN_DUE, reboot=True, rollout={"timeout": "2s"}))
    assert "--reboot-pid" in cluster.wait_rule("r", "Halted")["message"]


@pytest.mark.parametrize(
    "flag", ["--reboot-pid=0", "--reboot-pid=-1", "--reboot-pid=init", "--reboot-signal=0"]
)
def test_what_is_no_process_or_signal_is_refused(offline, flag):
    assert flag.split("=")[0] in offline.run("agent", "--node", "n0", flag, status=2).stderr


def test_a_round_halts_on_a_node_that_stays_down_and_goes_on_when_it_returns(
    cluster, nodemark, fleet, machines
):
    first, second, third = machines(fleet(3))
    deploy(cluster, "web", 3)
    nodemark.controller()
    history = cluster.watch("nodes")
    cluster.apply(rule("r", reboot=True, rollout={"timeout": "8s"}))
    first.go_down()
    assert not cluster.pods_on("n0")
    first.come_back()
    second.go_down()
    assert "n1" in cluster.wait_rule("r", "Halted")["message"]
    stuck = nodemark.run("status", "-o", "json").json()["nodes"][0]
    assert (stuck["name"], stuck["phase"]) == ("n1", "Rebooting") and "come back" in stuck[
        "blockedBy"
    ]
    assert cluster.cordoned_nodes() == {"n1"} and third.signals() == 0
    second.come_back()
    third.go_down()
    third.come_back()
    cluster.wait_rule("r")
    assert [m.signals() for m in (first, second, third)] == [1, 1, 1]
    assert most_cordoned_at_once(history) == 1 and len(cluster.running("web")) == 3


def test_a_node_that_is_still_due_after_its_reboot_is_not_rebooted_again(
    cluster, nodemark, machines
):
    cluster.add_node("n0")
    (machine,) = machines(["n0"])
    machine.sentinel.touch()
    nodemark.controller()
    cluster.apply(rule("r", when=WHEN_DUE, reboot=True, rollout={"timeout": "3s"}))
    wait_equal(machine.signals, 1)
    reboot(cluster, "n0")
    assert "`when`" in cluster.wait_rule("r", "Halted")["message"]
    nodemark.run("done", "n0")
    cluster.wait_rule("r")
    stays(lambda: machine.signals() == 1 and not cluster.cordoned("n0"), 2)


def test_a_kill_at_each_phase_resumes_and_nothing_reboots_twice(
    cluster, nodemark, kubelet, fleet, machines
):
    machine, other = machines(fleet(2))
    deploy(cluster, "web", 2)
    kubelet.stop_seconds["web"] = 2
    kubelet.unready.add("web")
    controller = nodemark.controller()

    def kill_at(phase):
        nonlocal controller
        wait_equal(lambda: phase_of(cluster, "n0"), phase)
        controller.kill()
        controller = nodemark.controller()

    cluster.apply(rule("r", reboot=True, rollout={"settle": "3s"}))
    kill_at("Evicting")
    kubelet.unready.clear()
    kill_at("Rebooting")
    wait_equal(machine.signals, 1)
    machine.agent.kill()
    machine.start_agent()
    stays(lambda: machine.signals() == 1, 2)
    cluster.set_condition("n0", "Ready", "False")
    reboot(cluster, "n0")
    kill_at("Verifying")
    cluster.set_condition("n0", "Ready", "True")
    kill_at("Settling")
    assert other.signals() == 0
    other.go_down()
    other.come_back()
    cluster.wait_rule("r")
    assert (machine.signals(), other.signals()) == (1, 1)


def test_a_record_whose_answer_is_lost_still_leads_to_one_signal(
    cluster, nodemark, proxy, machines
):
    cluster.add_node("n0")
    (machine,) = machines(["n0"], "--kubeconfig", proxy.kubeconfig)
    wait_equal(lambda: required(cluster, "n0"), "False")
    proxy.on("PATCH", "/nodes/n0$", LoseReply(), times=1)
    nodemark.controller()
    cluster.apply(rule("r", reboot=True))
    wait_equal(machine.signals, 1)
    stays(lambda: machine.signals() == 1, 2)


@pytest.mark.parametrize("stop", ["pause", "window"])
def test_an_agent_that_starts_late_obeys_no_old_order(cluster, nodemark, machines, stop):
    cluster.add_node("n0")
    (machine,) = machines(["n0"])
    machine.agent.kill()
    controller = nodemark.controller()
    ends = [time.strftime("%H:%M:%S", time.gmtime(time.time() + s)) for s in (-60, 5)]
    windows = [{"start": ends[0], "end": ends[1], "timeZone": "UTC"}]
    cluster.apply(rule("r", reboot=True, rollout={"windows": windows} if stop == "window" else {}))
    wait_equal(lambda: phase_of(cluster, "n0"), "Rebooting")
    if stop == "pause":
        nodemark.run("pause", "--reason", "incident")
        wait_equal(lambda: phase_of(cluster, "n0"), "Drained")
    else:
        controller.kill()
        time.sleep(5)
    machine.start_agent()
    stays(lambda: machine.signals() == 0, 2)
    if stop == "pause":
        nodemark.run("resume")
        wait_equal(machine.signals, 1)
    else:
        nodemark.controller()
        wait_equal(cluster.cordoned_nodes, set())


@pytest.mark.parametrize("order", ["delete first", "create first"])
def test_a_renamed_round_goes_on_where_it_was(cluster, nodemark, machines, order):
    for name in ("n0", "n1", "n2"):
        cluster.add_node(name)
    first, second, third = machines(["n0", "n1", "n2"])
    nodemark.controller()
    cluster.apply(rule("r", reboot=True))
    first.go_down()
    first.come_back()
    second.go_down()
    steps = [
        lambda: cluster.delete("NodeRule", "r"),
        lambda: cluster.apply(rule("r2", reboot=True)),
    ]
    for step in steps if order == "delete first" else reversed(steps):
        time.sleep(1)
        step()
    stays(lambda: cluster.cordoned_nodes() == {"n1"} and third.signals() == 0, 13)
    second.come_back()
    third.go_down()
    third.come_back()
    message = cluster.wait_rule("r2")["message"]
    assert "1 node (n0) had this turn under NodeRule/r," in message and "rollout.round" in message
    assert [m.signals() for m in (first, second, third)] == [1, 1, 1]


@pytest.mark.parametrize("meanwhile", ["nothing", "a restart", "a rename", "a typo"])
def test_a_deleted_node_of_the_control_plane_is_still_down(cluster, nodemark, machines, meanwhile):
    role = {"node-role.kubernetes.io/control-plane": ""}
    for name in ("n0", "n1"):
        cluster.add_node(name, role)
    first, second = machines(["n0", "n1"])
    controller = nodemark.controller()
    cluster.apply(rule("r", reboot=True))
    first.go_down()
    if meanwhile == "a restart":
        controller.kill()
    cluster.delete("nodes", "n0")
    name = "r2" if meanwhile == "a rename" else "r"
    if meanwhile == "a restart":
        nodemark.controller()
    elif meanwhile == "a rename":
        cluster.delete("noderules", "r")
    elif meanwhile == "a typo":
        cluster.apply(rule("r", reboot=True, set={"labels": {"a": "$(nope)"}}))
        cluster.wait_rule("r", "Invalid")
    cluster.apply(rule(name, reboot=True))
    assert "nodemark done n1" in cluster.wait_rule(name, "Blocked")["message"]
    stays(lambda: not cluster.cordoned("n1"), 12 if meanwhile == "a rename" else 1)
    if meanwhile == "nothing":
        time.sleep(1)  # So that it is younger than the rule, and needs no turn.
        cluster.add_node("n2", role)
    else:
        nodemark.run("done", "n1")
    second.go_down()


@pytest.fixture
def ordered(cluster, nodemark, machines):
    """A drained machine whose agent is down, and has yet to see its order."""
    cluster.add_node("n0")
    (machine,) = machines(["n0"])
    machine.agent.kill()
    nodemark.controller()
    cluster.apply(rule("r", reboot=True))
    wait_equal(lambda: phase_of(cluster, "n0"), "Rebooting")
    return machine


def test_a_pod_that_came_after_the_drain_is_evicted_before_the_reboot(cluster, kubelet, ordered):
    cluster.add_pod("late", "n0", owner="Job")
    kubelet.stop_seconds["late"] = 2
    ordered.start_agent()
    wait_equal(ordered.signals, 1)
    assert not cluster.pods_on("n0")


@pytest.mark.parametrize("change", ["delete", "dry run"])
def test_an_order_goes_with_its_rule(cluster, ordered, change):
    if change == "delete":
        cluster.delete("NodeRule", "r")
    else:
        cluster.apply(rule("r", reboot=True, dryRun=True))
    wait_until(lambda: phase_of(cluster, "n0") != "Rebooting", timeout=5)
    ordered.start_agent()
    stays(lambda: ordered.signals() == 0, 2)


def test_no_node_is_rebooted_while_a_person_holds_it(cluster, nodemark, machines):
    for name in ("n0", "n1"):
        cluster.add_node(name)
    held, free = machines(["n0", "n1"])
    nodemark.controller()
    nodemark.run("drain", "n0", "--reason", "firmware")
    cluster.apply(rule("r", reboot=True))
    free.go_down()
    free.come_back()
    assert "given back by NodeRule/hold-n0" in cluster.wait_rule("r", "Waiting")["message"]
    assert held.signals() == 0
    nodemark.run("uncordon", "n0", status=None)
    wait_equal(held.signals, 1)


def test_a_node_has_one_turn_at_a_time(cluster, nodemark, machines):
    cluster.add_node("n0")
    (machine,) = machines(["n0"])
    for name in "ab":
        cluster.apply(rule(name, reboot=True, rollout={"round": name}))
    nodemark.controller()
    wait_equal(machine.signals, 1)
    stays(lambda: machine.signals() == 1, 3)
    reboot(cluster, "n0")
    wait_equal(machine.signals, 2)


def test_a_rule_that_expires_sees_its_machine_back_up(cluster, nodemark, machines):
    cluster.add_node("n0")
    (machine,) = machines(["n0"])
    nodemark.controller()
    cluster.apply(rule("r", reboot=True, rollout={"timeout": "6s"}, expires=timestamp(-5)))
    machine.go_down()
    cluster.wait_rule("r", "Halted")
    stays(lambda: cluster.cordoned("n0"), 1)
    machine.come_back()
    cluster.wait_rule("r", "Expired")
    assert not cluster.cordoned("n0")


def test_an_order_that_outlives_its_drain_is_not_obeyed(cluster, nodemark, machines):
    cluster.add_node("n0")
    (machine,) = machines(["n0"])
    machine.agent.kill()
    controller = nodemark.controller()
    cluster.apply(rule("r", reboot=True))
    wait_equal(lambda: phase_of(cluster, "n0"), "Rebooting")
    controller.kill()
    # As release 0.1.0 leaves it after a rollback. The cordon is now someone else's.
    cluster.annotate("n0", {"nodemark.io/ledger": None})
    machine.start_agent()
    stays(lambda: machine.signals() == 0, 2)
