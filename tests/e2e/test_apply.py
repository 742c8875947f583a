"""`apply` and `release`."""

import os
import pty
import subprocess

from harness import Status, budget, rule, taint, wait_until

MARKS = {"labels": {"tier": "fast"}, "taints": [taint("k=v:NoSchedule")]}


def marks(cluster, name):
    return (
        cluster.labels(name),
        cluster.annotations(name),
        cluster.taints(name),
        cluster.cordoned(name),
    )


def test_apply_edit_and_release_need_no_crd(cluster, nodemark):
    cluster.delete("customresourcedefinitions", "noderules.nodemark.io")
    cluster.add_node("n1", {"tier": "slow"})
    before = marks(cluster, "n1")
    file = nodemark.file(rule("r", set=MARKS))
    first = nodemark.run("apply", "-f", file)
    assert "1 node changed" in first.stdout and len(first.logs("changed", rule="File/r")) == 2
    assert "0 nodes changed" in nodemark.run("apply", "-f", file).stdout

    nodemark.run("apply", "-f", nodemark.file(rule("r", set={"labels": {"tier": "fast"}})))
    assert cluster.taints("n1") == set()
    marked = marks(cluster, "n1")
    assert '"slow"' in nodemark.run("release", "r", "--dry-run").stdout
    assert "nosuch" in nodemark.run("release", "nosuch", status=1).stderr
    nodemark.run("release", status=2)
    assert marks(cluster, "n1") == marked
    nodemark.run("release", "File/r")
    assert marks(cluster, "n1") == before


def test_a_mistake_in_any_file_writes_nothing(cluster, nodemark):
    before = cluster.add_node("n1")
    file = nodemark.file(rule("good", set=MARKS), rule("bad", sett=MARKS))
    assert "did you mean" in nodemark.run("apply", "-f", file, status=1).stderr
    assert cluster.node("n1") == before


def test_apply_waits_for_evictions_and_resumes(cluster, nodemark, kubelet):
    cluster.start_controllers()
    cluster.add_node("n1")
    cluster.add_pod("web", "n1", {"app": "web"})
    cluster.add_budget(budget("web-budget", {"app": "web"}, minAvailable=1))
    file = nodemark.file(rule("r", set={"taints": [taint("k:NoExecute")]}))
    wait_until(
        lambda: (
            "web-budget"
            in nodemark.run("apply", "-f", file, "--timeout=1s", status=1).stderr.split("error:")[
                -1
            ]
        )
    )
    assert (cluster.taints("n1"), cluster.pods_on("n1")) == ({"k:NoSchedule"}, {"web"})

    cluster.delete("poddisruptionbudgets", "web-budget")
    assert "1 pod evicted" in nodemark.run("apply", "-f", file).stdout
    assert (cluster.taints("n1"), cluster.pods_on("n1")) == ({"k:NoExecute"}, set())


def test_apply_is_braked(cluster, nodemark):
    for i in range(4):
        cluster.add_node(f"n{i}")
    refused = nodemark.run("apply", "-f", nodemark.file(rule("r", cordon=True)), status=1)
    assert "OverLimit" in refused.stderr and "maxNodes to 4" in refused.stderr
    assert not cluster.names("nodes", fieldSelector="spec.unschedulable=true")


def test_a_controller_and_apply_leave_each_others_marks_alone(cluster, nodemark):
    cluster.add_node("n1")
    nodemark.run("apply", "-f", nodemark.file(rule("file", set=MARKS)))
    cluster.apply(rule("stored", set={"labels": {"tier": "fast", "own": "1"}}))
    controller = nodemark.controller()
    cluster.wait_rule("stored")

    assert "straight back" in nodemark.run("release", "--all", status=1).stderr
    assert cluster.taints("n1") == {"k=v:NoSchedule"}
    nodemark.run("release", "file")
    assert (cluster.taints("n1"), cluster.labels("n1")["tier"]) == (set(), "fast")

    controller.stop()
    nodemark.run("release", "--all")
    assert not {"tier", "own"} & set(cluster.labels("n1")) and cluster.annotations("n1") == {}


def test_keep_leaves_marks_but_no_gate_stand_in_or_cordon(cluster, nodemark):
    cluster.add_node("n1")
    cluster.add_pod("stuck", "n1")
    gate = {
        "taint": {"key": "gate"},
        "conditions": [{"type": "Never", "status": "True"}],
        "mode": "Always",
    }
    taints = [taint("k=v:NoSchedule"), taint("soon:NoExecute")]
    slow = {"delay": "1h"}
    file = nodemark.file(rule("r", set={"taints": taints}, cordon=True, gate=gate, disruption=slow))
    wait_until(
        lambda: (
            nodemark.run("apply", "-f", file, "--timeout=1s", status=1) and cluster.cordoned("n1")
        )
    )
    assert cluster.taints("n1") == {"k=v:NoSchedule", "soon:NoSchedule", "gate:NoSchedule"}
    nodemark.run("release", "r", "--keep")
    assert marks(cluster, "n1")[1:] == ({}, {"k=v:NoSchedule"}, False)


def test_a_terminal_gets_a_progress_bar(cluster, nodemark):
    cluster.add_fleet(3)
    ours, theirs = pty.openpty()
    command = nodemark.command(["apply", "-f", nodemark.file(rule("r", set=MARKS))])
    subprocess.run(
        command, env=nodemark.env(), stdout=theirs, stderr=theirs, check=True, timeout=60
    )
    shown = ""
    while "evicted" not in shown:
        shown += os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    assert "#] 3/3 nodes" in shown and "3 nodes changed" in shown


def test_a_conflict_does_not_end_apply_before_a_failed_write_is_retried(cluster, nodemark, proxy):
    cluster.add_node("n1")
    cluster.add_node("n2", {"own": "1"})
    proxy.on("PATCH", "/nodes/n1$", Status(500), times=4)
    winner = rule("a", nodes={"matchLabels": {"own": "1"}}, set={"labels": {"x": "a"}})
    file = nodemark.file(winner, rule("b", set={"labels": {"x": "b"}}))
    assert "Conflict" in nodemark.run("apply", "-f", file, "--kubeconfig", proxy.kubeconfig).stderr
    assert cluster.labels("n1")["x"] == "b"
