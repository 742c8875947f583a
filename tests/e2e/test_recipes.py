"""Runs the commands of docs/recipes.md as they are printed there."""

import os
import re

import pytest
from harness import ROOT, budget, rule, stays, taint, toleration, tool, wait_equal, wait_until
from harness.objects import condition_of
from harness.process import run
from test_reboots import Machine
from workload_helpers import deploy, fewest_ready, most_cordoned_at_once, phase_of

_, *SECTIONS = re.split(r"^## ", (ROOT / "docs/recipes.md").read_text(), flags=re.MULTILINE)
RECIPES = {"test_" + text.split("\n")[0].lower().replace(" ", "_"): text for text in SECTIONS}


class Recipe:
    def __init__(self, text, nodemark):
        self.text, self.folder = text, nodemark.folder
        self.steps = self.blocks("sh")
        programs = self.folder / "bin"
        programs.mkdir()
        (programs / "kubectl").symlink_to(tool("kubectl"))
        (programs / "nodemark").symlink_to(nodemark.binary)
        self.env = nodemark.env({"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"})

    def blocks(self, language):
        return re.findall(rf"^```{language}\n(.*?)^```$", self.text, re.DOTALL | re.MULTILINE)

    def run(self, commands, status=0):
        done = run(["sh", "-ec", commands], self.env, check=False, cwd=self.folder, timeout=60)
        assert done.returncode == status, f"{commands}{done.stdout}{done.stderr}"
        return done.stdout

    def step(self):
        """Runs the next block of commands, and returns what they print."""
        return self.run(self.steps.pop(0))


@pytest.fixture
def recipe(request, nodemark):
    """The section that the test is named after. The test must run all its commands."""
    nodemark.controller()
    failed_before = request.session.testsfailed
    section = Recipe(RECIPES[request.node.name], nodemark)
    yield section
    assert not section.steps or request.session.testsfailed > failed_before


def test_every_recipe_has_a_test():
    assert set() < set(RECIPES) <= set(globals())


def test_adopt_a_fleet(cluster, recipe):
    for name in ("gpu-1", "gpu-2"):
        labels = {"pool": "gpu", "example.com/team": "ml"}
        cluster.add_node(name, labels, ["dedicated=gpu:NoSchedule"])
    cluster.add_node("web-1", {"pool": "web"})
    recipe.step()
    recipe.step()

    cluster.add_node("gpu-3", {"pool": "gpu"})
    wait_equal(lambda: cluster.taints("gpu-3"), {"dedicated=gpu:NoSchedule"})
    assert cluster.labels("gpu-3")["example.com/team"] == "ml"

    (name,) = cluster.names("noderules")
    cluster.patch("noderules", name, {"spec": {"set": {"labels": None}}})
    wait_until(lambda: "example.com/team" not in cluster.labels("gpu-1"))


def test_label_from_a_sheet(cluster, recipe):
    for name in ("r12-gpu-07", "r14-cpu-01"):
        cluster.add_node(name)
    (rows,), sheet = recipe.blocks("csv"), recipe.folder / "racks.csv"
    sheet.write_text(rows.replace("gpu-07", "gpu-70"))
    recipe.run(recipe.steps[0], status=3)
    assert not cluster.names("noderules")

    sheet.write_text(rows)
    recipe.step()
    wait_equal(lambda: cluster.labels("r12-gpu-07")["example.com/owner"], "llm")
    wait_equal(lambda: cluster.labels("r14-cpu-01")["example.com/rack"], "r14")

    imported = (recipe.folder / "racks.yaml").read_text()
    sheet.write_text(rows.replace("r14-cpu-01", "r12-gpu-07"))
    recipe.run(recipe.steps[0], status=1)
    assert (recipe.folder / "racks.yaml").read_text() == imported

    sheet.write_text(rows.replace("llm", "vision"))
    recipe.step()
    wait_equal(lambda: cluster.labels("r12-gpu-07")["example.com/owner"], "vision")


def test_dedicate_a_pool(cluster, fleet, recipe):
    pool = fleet(4, ["search"])
    deploy(cluster, "index", 2, tolerations=[toleration("dedicated=search")])
    deploy(cluster, "shop", 8)
    cluster.add_budget(budget("shop", {"app": "shop"}, maxUnavailable=2))
    cluster.add_node("other")
    index, pods = cluster.running("index"), cluster.watch("pods", labelSelector="app=shop")

    assert "8 pods would go" in recipe.step()
    recipe.step()
    assert all(cluster.taints(name) == {"dedicated=search:NoExecute"} for name in pool)
    wait_equal(lambda: list(cluster.running("shop").values()), ["other"] * 8)
    assert cluster.running("index") == index and fewest_ready(pods) >= 6


def test_reboot_at_night(cluster, nodemark, recipe):
    for name in ("due", "fine"):
        cluster.add_node(name)
    nodes, machine = cluster.watch("nodes"), Machine(cluster, nodemark, "due")
    try:
        machine.start_agent()
        recipe.step()
        machine.sentinel.touch()

        def waits_for_night():
            return condition_of(cluster.get("noderules", "reboots"), "Ready")["reason"] == "Waiting"

        wait_until(lambda: machine.signals() or waits_for_night())  # It may be night now.
        recipe.step()
        machine.go_down()
        assert cluster.cordoned_nodes() == {"due"}
        machine.come_back()
        wait_equal(cluster.cordoned_nodes, set())
        cluster.wait_rule("reboots")
        assert machine.signals() == 1 and most_cordoned_at_once(nodes) == 1
    finally:
        machine.init.kill()


def test_take_a_node_out(cluster, fleet, recipe):
    cluster.add_node("node-1")
    deploy(cluster, "shop", 2)
    (other,) = fleet(1)
    assert "new disk (admin, " in recipe.step()
    assert cluster.cordoned("node-1") and list(cluster.running("shop").values()) == [other] * 2
    recipe.step()
    assert not cluster.cordoned("node-1")


def test_quarantine_on_a_condition(cluster, kubelet, recipe):
    for name in "abcde":
        cluster.add_node(name, {"pool": "web"})
    cluster.add_pod("job", "a", owner="Job")
    assert "the limit is 2 nodes" in recipe.step()

    cluster.set_condition("b", "KernelDeadlock", "True")
    cluster.set_condition("a", "KernelDeadlock", "True", seconds_ago=600)
    wait_until(lambda: "nodemark.io/drained" in cluster.annotations("a"))
    assert kubelet.deleted() == ["job"] and cluster.cordoned_nodes() == {"a"}

    cluster.set_condition("c", "KernelDeadlock", "True", seconds_ago=600)
    wait_equal(cluster.cordoned_nodes, {"a", "c"})
    cluster.set_condition("d", "KernelDeadlock", "True", seconds_ago=600)
    cluster.wait_rule("quarantine", "OverLimit")
    cluster.set_condition("a", "KernelDeadlock", "False")
    stays(lambda: cluster.cordoned_nodes() == {"a", "c"})


def test_check_a_pull_request(cluster, nodemark, recipe):
    cluster.add_node("n1", {"pool": "a"})
    cluster.add_node("n2")
    cluster.add_pod("shop", "n1")
    (recipe.folder / "rules/team").mkdir(parents=True)
    comment, pool = recipe.folder / "comment.md", {"matchLabels": {"pool": "a"}}

    def propose(**spec):
        nodemark.file(rule("r", nodes=pool, **spec), name="rules/team/r.yaml")

    check = recipe.steps[0]
    propose(drian=True)
    recipe.run(check, status=1)
    propose(drain=True)
    recipe.run(check, status=3)
    propose(set={"labels": {"team": "ml"}})
    for _ in ("from the cluster", "from a snapshot"):
        comment.unlink()
        recipe.step()
        assert "1 of 2 nodes would change" in comment.read_text()
    assert "team" not in cluster.labels("n1")

    cluster.delete("pods", "shop", grace=0)
    nodemark.run("cordon", "n2", "--reason", "no file has this rule")
    recipe.run(check)
    assert "1 of 2 nodes would change" in comment.read_text()
    cluster.apply(rule("gone", nodes=pool, set={"taints": [taint("k=v:NoSchedule")]}))
    cluster.wait_rule("gone")
    recipe.run(check, status=3)


def test_on_call(cluster, recipe):
    for name in ("node-1", "node-2"):
        cluster.add_node(name)
    cluster.apply(rule("r", drain=True, rollout={"until": "Rebooted", "timeout": "2s"}))
    cluster.wait_rule("r", "Halted")

    status = recipe.step()
    assert "INC-2107" in status and "nodemark done node-1" in status
    assert "NodeRule/r" in recipe.step()
    recipe.step()
    wait_equal(lambda: phase_of(cluster, "node-2"), "Drained")
    assert cluster.cordoned_nodes() == {"node-2"}
