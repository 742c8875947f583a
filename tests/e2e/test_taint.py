"""`nodemark taint`: kubectl's grammar and effect, a guarded write, and no eviction unasked."""

import contextlib
import os
import pty
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Status, budget, rule, taint, toleration, wait_equal, wait_until
from harness.process import tethered

BEFORE = [
    taint("a=1:NoSchedule"),
    taint("b:PreferNoSchedule"),
    taint("a=2:NoExecute") | {"timeAdded": "2027-01-01T00:00:00Z"},
]
ACCEPTED = [
    "nodes n1 k=v:NoSchedule",
    "node n1 n2 k=:NoExecute example.com/j:PreferNoSchedule",
    "nodes n1 a=1:PreferNoSchedule",
    "no n1 b=new:PreferNoSchedule --overwrite",
    "nodes n1 a=2:NoExecute k:NoSchedule --overwrite",
    "nodes n1 a:NoSchedule-",
    "nodes n1 a=other:NoSchedule-",
    "nodes n1 a- b-",
    "nodes n1 a:NoExecute- a=3:PreferNoSchedule",
    "nodes n1 node.kubernetes.io/out-of-service:NoExecute",
    "nodes -l pool=gpu k:NoSchedule",
    "nodes -l pool=none k:NoSchedule",
    "nodes --all k:NoSchedule",
    "nodes n1 k:NoSchedule --dry-run=client",
    "nodes n1 k:NoSchedule --dry-run=server",
]
REFUSED = [
    *(f"nodes n1 {spec}" for spec in ("k", "k=v", "k=v-", "k:", "a:-", "k:Bad", "k:noschedule")),
    *(f"nodes n1 {spec}:NoSchedule" for spec in ("k=a=b", "k:v", "=v", "k=a/b", "A/k", "k" * 64)),
    "nodes n1 a=1:NoSchedule",
    "nodes n1 k=1:NoSchedule k=2:NoSchedule",
    "nodes n1 a=3:PreferNoSchedule a-",
    "nodes n1 k:NoSchedule missing-",
    "nodes n1 a- a-",
    "nodes n1 b:NoSchedule-",
    "nodes n1 k:NoSchedule n2",
    "nodes k:NoSchedule",
    "pods n1 k:NoSchedule",
    "deploy n1 n2 k:NoSchedule",
    "nodes --all -l pool=gpu k:NoSchedule",
    "nodes -l pool>=4 k:NoSchedule",
    # These fail for one node and still change the other.
    "nodes --all a-",
    "nodes n1 n2 a=1:NoSchedule",
    "nodes absent n2 k:NoSchedule",
]


def test_agrees_with_kubectl(cluster, nodemark):
    cluster.add_node("n1", {"pool": "gpu"})
    cluster.add_node("n2")

    def outcome(run):
        cluster.patch("nodes", "n1", {"spec": {"taints": BEFORE}})
        cluster.patch("nodes", "n2", {"spec": {"taints": []}})
        succeeded = run().returncode == 0
        return succeeded, [cluster.node(name)["spec"].get("taints") for name in ("n1", "n2")]

    differences = {}
    for line in ACCEPTED + REFUSED:
        words = ["taint", *line.split()]
        theirs = outcome(lambda w=words: cluster.kubectl(*w, check=False))
        ours = outcome(lambda w=words: nodemark.run(*w, status=None))
        if ours != theirs or ours[0] != (line in ACCEPTED):
            differences[line] = {"nodemark": ours, "kubectl": theirs}
    assert not differences, "\n".join(map(str, differences.items()))


@pytest.mark.parametrize("words", [["-l", ""], ["-l", " "], [], ["n1", "--all"], ["n1", "-l", "a"]])
def test_never_guesses_which_nodes_are_meant(offline, words):
    assert "give either" in offline.run("taint", *words, "k:NoExecute", status=2).stderr


def test_keeps_a_taint_that_lands_between_its_read_and_its_write(cluster, nodemark, proxy):
    cluster.add_node("n1")
    proxy.on("PATCH", "/n1$", lambda _: cluster.taint("n1", "theirs:NoSchedule") and None, times=1)
    done = nodemark.run("taint", "n1", "ours:NoSchedule", "--kubeconfig", proxy.kubeconfig)
    assert done.stdout == "node/n1 tainted\n"
    assert cluster.taints("n1") == {"ours:NoSchedule", "theirs:NoSchedule"}
    assert [request.status for request in proxy.requests("PATCH")] == [422, 200]


def test_racing_writers_lose_nothing(cluster, nodemark):
    cluster.add_node("n1")
    specs = {f"k{number}:NoSchedule" for number in range(12)}
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda spec: nodemark.run("taint", "n1", spec), specs))
    assert cluster.taints("n1") == specs


@pytest.fixture
def occupied(cluster):
    cluster.add_node("n1")
    cluster.add_node("empty")
    cluster.add_pod("web", "n1", {"app": "web"})
    cluster.add_pod("slow", "n1", tolerations=[toleration("k:NoExecute", 3600)])
    cluster.add_pod("staying", "n1", tolerations=[toleration("k")])
    cluster.apply(budget("web-budget", {"app": "web"}, minAvailable=1))


def test_evicts_only_with_yes_when_there_is_no_terminal(cluster, nodemark, occupied, kubelet):
    cluster.start_controllers()
    refusal = nodemark.run("taint", "--all", "k:NoExecute", stdin="y\n", status=1).stderr
    rows = [line.split() for line in refusal.splitlines()]
    assert "default/web n1 at once k:NoExecute web-budget".split() in rows
    assert "default/slow n1 after 3600s k:NoExecute -".split() in rows
    assert "staying" not in refusal and "--yes" in refusal

    assert "default/web" in nodemark.run("taint", "n1", "k:NoExecute", "--dry-run").stdout
    [preview] = nodemark.run("taint", "n1", "k:NoExecute", "--dry-run", "-ojson").json()["nodes"]
    assert preview["changes"] == [
        {"kind": "taint", "key": "k:NoExecute", "from": None, "to": "", "rule": None}
    ]
    assert {e["name"]: e["afterSeconds"] for e in preview["evictions"]} == {"slow": 3600, "web": 0}
    assert cluster.taints("n1") == cluster.taints("empty") == set()

    nodemark.run("taint", "empty", "k:NoExecute")
    nodemark.run("taint", "n1", "k:NoExecute", "--yes")
    wait_equal(kubelet.deleted, ["web"])
    nodemark.run("taint", "n1", "k:NoExecute", "--overwrite")


def test_a_new_value_asks_for_the_pods_that_tolerate_only_the_old(cluster, nodemark):
    names = cluster.add_fleet(20)
    nodemark.run("taint", "--all", "k=old:NoExecute")
    cluster.add_pod("web", names[7], tolerations=[toleration("k=old")])
    done = nodemark.run("taint", "--all", "k=new:NoExecute", "--overwrite", status=1)
    assert "default/web" in done.stderr


def test_unknown_pods_are_not_no_pods(cluster, nodemark, proxy):
    cluster.add_node("n1")
    proxy.on("GET", "/pods$", Status(403))
    words = ("taint", "n1", "k:NoExecute", "--kubeconfig", proxy.kubeconfig)
    assert "cannot tell which pods" in nodemark.run(*words, status=1).stderr
    assert cluster.taints("n1") == set()
    nodemark.run(*words, "--yes")
    assert cluster.taints("n1") == {"k:NoExecute"}


class Terminal:
    def __init__(self, end, process):
        self.end, self.process, self.shown = end, process, ""

    def wait_for_question(self, number):
        def asked():
            if select.select([self.end], [], [], 0)[0]:
                self.shown += os.read(self.end, 1 << 16).decode()
            return self.shown.count("[y/N]") == number

        wait_until(asked, f"question {number}")

    def type(self, keys):
        os.write(self.end, keys.encode())


@contextlib.contextmanager
def on_terminal(nodemark, *words):
    ours, theirs = pty.openpty()
    command = tethered(nodemark.command(words))
    ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, env=nodemark.env(), **ends) as process:
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_anything_but_yes_on_a_terminal_changes_nothing(cluster, nodemark, occupied):
    for keys in ("n\n", "\n", "yesterday\n", "\x04"):
        with on_terminal(nodemark, "taint", "--all", "k:NoExecute") as terminal:
            terminal.wait_for_question(1)
            terminal.type(keys)
            assert terminal.process.wait(60) == 1
        assert cluster.taints("n1") == cluster.taints("empty") == set()


def test_asks_again_for_a_pod_that_arrives_during_the_question(cluster, nodemark, occupied):
    with on_terminal(nodemark, "taint", "n1", "k:NoExecute") as terminal:
        terminal.wait_for_question(1)
        cluster.add_pod("late", "n1")
        cluster.taint("n1", "meanwhile:NoSchedule")
        terminal.type("y\n")
        terminal.wait_for_question(2)
        assert "default/late" in terminal.shown and "k:NoExecute" not in cluster.taints("n1")
        terminal.type("Yes\n")
        assert terminal.process.wait(60) == 0
    assert cluster.taints("n1") == {"k:NoExecute", "meanwhile:NoSchedule"}


def test_warns_that_a_rule_will_undo_the_change(cluster, nodemark):
    cluster.add_node("marked")
    cluster.add_node("had-it", taints=["gpu:NoSchedule"])
    cluster.apply(rule("gpu", set={"taints": [taint("gpu:NoSchedule")]}))
    nodemark.controller()
    cluster.wait_rule("gpu")
    assert nodemark.run("taint", "--all", "other:NoSchedule").stderr == ""
    warnings = nodemark.run("taint", "--all", "gpu-").stderr
    assert warnings.count("NodeRule/gpu holds taint gpu:NoSchedule") == 2
