"""`nodes`, `explain node`, `explain pod` and `completion`."""

import json
import re
import shlex

import yaml
from harness import budget, daemon_set, pod, rule, taint, toleration, wait_equal, wait_until
from harness.process import run

GPU = {"matchLabels": {"pool": "gpu"}}
UNREACHABLE = "node.kubernetes.io/unreachable"


def by(field, entries):
    return {entry[field]: entry for entry in entries}


def rows(text):
    return [re.split(r" {3,}", line.strip()) for line in text.splitlines()]


def explain(nodemark, *words):
    return nodemark.run("explain", *words, "-o", "json").json()


def test_nodes_shows_each_taint_with_its_holder(cluster, nodemark):
    cluster.add_node("g1", {"pool": "gpu"}, ["own:NoExecute"])
    cluster.add_node("g2", {"pool": "gpu"}, ["gpu=a100:NoSchedule"])
    cluster.add_node("plain", unschedulable=True)
    cluster.add_node("broken", annotations={"nodemark.io/ledger": "{\x1b[31m"})
    cluster.apply(rule("gpu", nodes=GPU, set={"taints": [taint("gpu=a100:NoSchedule")]}))
    nodemark.controller()
    cluster.wait_rule("gpu")

    text = nodemark.run("nodes").stdout
    for row in (
        ["g1", "Ready", "own:NoExecute", "-"],
        ["g1", "Ready", "gpu=a100:NoSchedule", "NodeRule/gpu"],
        ["g2", "Ready", "gpu=a100:NoSchedule", "NodeRule/gpu"],
        ["plain", "Ready,SchedulingDisabled", "<none>", "-"],
        ["gpu=a100:NoSchedule", "2", "NodeRule/gpu"],
    ):
        assert row in rows(text), text
    assert "nodemark explain node broken" in text and "\x1b" not in text
    assert "nodemark.io/ledger" in explain(nodemark, "node", "broken")["warnings"][0]

    assert explain(nodemark, "node", "g2")["marks"][0]["heldBy"] == ["NodeRule/gpu"]

    survey = nodemark.run("nodes", "-l", "pool=gpu", "-o", "json").json()
    assert [node["name"] for node in survey["nodes"]] == ["g1", "g2"]
    assert by("key", survey["taints"])["gpu"]["heldBy"] == ["NodeRule/gpu"]
    assert survey["warnings"] == []


def test_nodes_says_when_the_brake_holds_a_release(cluster, nodemark):
    cluster.apply(rule("logs", set={"labels": {"logs": "on"}}))
    shipper = cluster.create(daemon_set("shipper", nodeSelector={"logs": "on"}))
    for number in range(4):
        cluster.add_node(f"n{number}")
        cluster.add_pod(f"shipper-{number}", f"n{number}", {"app": "shipper"}, owner=shipper)
    controller = nodemark.controller()
    cluster.wait_rule("logs")
    controller.stop()
    cluster.delete("noderules", "logs")

    for words in ([], ["-l", "kubernetes.io/hostname=n1"]):
        text = nodemark.run("nodes", *words).stdout
        assert "the brake holds" in text and "nodemark release NodeRule/logs" in text
    assert "deleted" in explain(nodemark, "node", "n1")["rules"][0]["why"]


def test_explain_node_tells_of_marks_rules_gates_and_notices(cluster, nodemark):
    cluster.create(daemon_set("cni", tolerations=[toleration()]))
    gate = {"taint": {"key": "cni"}, "daemonSets": [{"namespace": "default", "name": "cni"}]}
    for body in (
        rule("gpu", nodes=GPU, set={"labels": {"team": "ml"}}, priority=1),
        rule("loser", set={"labels": {"team": "web"}}),
        rule("web", nodes={"matchLabels": {"pool": "web"}}, set={"labels": {"web": "1"}}),
        rule("sick", when={"conditions": [{"type": "Sick", "status": "True"}]}, cordon=True),
        rule("cni", gate=gate | {"mode": "Always"}),
        rule("bad", set={"labels": {"bad": "$(no.such.path)"}}),
    ):
        cluster.apply(body)
    cluster.add_node("n1", {"pool": "gpu", "team": "old"}, ["own:NoSchedule"])
    assert by("key", explain(nodemark, "node", "n1")["changes"])["team"]["to"] == "ml"
    nodemark.controller()
    wait_equal(lambda: cluster.taints("n1"), {"own:NoSchedule", "cni:NoSchedule"})
    nodemark.run("notify", "n1", "Rebalance")

    answer = explain(nodemark, "node", "node/n1")
    marks, rules = by("key", answer["marks"]), by("rule", answer["rules"])
    assert (marks["team"]["heldBy"], marks["team"]["was"]) == (["NodeRule/gpu"], "old")
    assert marks["own:NoSchedule"]["heldBy"] == []
    assert rules["NodeRule/gpu"]["why"] == 'label pool is "gpu"'
    assert rules["NodeRule/web"]["why"] == 'label pool is "gpu", not "web"'
    assert (rules["NodeRule/sick"]["matches"], rules["NodeRule/sick"]["inForce"]) == (True, False)
    assert "invalid" in rules["NodeRule/bad"]["why"]
    assert answer["gates"][0]["waitsFor"] == ["a Ready pod of DaemonSet default/cni"]
    assert [(n["kind"], n["source"][:13]) for n in answer["notices"]] == [
        ("Rebalance", "Notice/manual")
    ]
    assert answer["changes"] == []
    text = nodemark.run("explain", "node", "n1").stdout
    for part in ('NodeRule/loser wants "web"', "a Ready pod of DaemonSet default/cni", "Rebalance"):
        assert part in text
    assert "Rebalance" in nodemark.run("nodes").stdout

    readable = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list"]}]
    viewer = cluster.as_service_account("viewer", readable).kubeconfig
    done = nodemark.run("explain", "node", "n1", "--kubeconfig", viewer)
    assert "NodeRule/gpu" in done.stdout and "the rules are left out" in done.stderr
    assert "NodeRule/cni" in nodemark.run("nodes", "--kubeconfig", viewer).stdout


def test_the_printed_tolerations_get_a_pod_scheduled(cluster, nodemark):
    cluster.add_node("n1", taints=["gpu=true:NoSchedule", "1:NoExecute", "soft:PreferNoSchedule"])
    cluster.add_node("n2", unschedulable=True)
    cluster.start_scheduler()
    cluster.create(pod("web"))
    text = nodemark.run("explain", "pod", "web").stdout
    assert "off 2 of 2 nodes" in text and "the node is cordoned" in text
    pasted = yaml.safe_load(text[text.index("  tolerations:") :])
    assert pasted["tolerations"] == explain(nodemark, "pod", "web")["missingTolerations"]
    assert len(pasted["tolerations"]) == 2
    cluster.create(pod("fixed", **pasted))
    wait_equal(lambda: cluster.pods_on("n1"), {"fixed"})


def test_explain_pod_knows_default_daemon_set_and_timed_tolerations(cluster, nodemark):
    cluster.add_node("n1")
    cluster.start_controllers()
    cluster.create(daemon_set("logs"))
    [daemon] = wait_until(lambda: cluster.names("pods"))
    cluster.stop("kube-controller-manager")
    cluster.add_namespace("shop")
    first_counts = [toleration("k:NoExecute", 90), toleration("k:NoExecute", 5)]
    stored = cluster.add_pod("web", "n1", namespace="shop", tolerations=first_counts)

    def on_failure(*words):
        return by("key", explain(nodemark, "pod", *words)["ifNodeFails"])[UNREACHABLE]["verdict"]

    assert on_failure(daemon) == "tolerated, as a DaemonSet's pod"
    assert (
        on_failure("web", "-n", "shop") == "tolerated for 300s, by Kubernetes' default toleration"
    )
    assert explain(nodemark, "pod", "shop/web")["eviction"] is None

    added = taint("k:NoExecute") | {"timeAdded": "2099-01-01T00:00:00Z"}
    cluster.edit_taints(stored["spec"]["nodeName"], lambda _: [added])
    assert explain(nodemark, "pod", "shop/web")["eviction"] == {
        "taint": "k:NoExecute",
        "afterSeconds": 90,
        "at": "2099-01-01T00:01:30Z",
    }


def test_explain_pod_tells_of_an_eviction_that_a_budget_delays(cluster, nodemark):
    cluster.add_node("n1")
    cluster.add_pod("web", "n1", {"app": "web"})
    cluster.apply(budget("web", {"app": "web"}, minAvailable=1))
    cluster.apply(rule("retire", set={"taints": [taint("old:NoExecute")]}))
    nodemark.controller()
    wait_equal(lambda: cluster.taints("n1"), {"old:NoSchedule"})
    text = nodemark.run("explain", "pod", "web").stdout
    assert "NodeRule/retire will end it (old:NoExecute)" in text


def test_a_wrong_name_is_an_error_that_quotes_it(nodemark):
    for kind, name in [
        ("node", "absent"),
        ("node", "../pods"),
        ("pod", "absent"),
        ("pod", "a/b/c"),
    ]:
        assert json.dumps(name) in nodemark.run("explain", kind, name, status=1).stderr


COMPLETIONS = {
    "nodemark ta": ["taint"],
    "nodemark --context c explain ": ["node", "pod"],
    "nodemark explain pod web --n": ["--namespace"],
    "nodemark nodes -o ": ["json", "text"],
    "nodemark completion z": ["zsh"],
    "nodemark nodes --kubeconfig ru": ["rules.yaml"],
}


def test_bash_completes_commands_options_and_values(offline):
    offline.file("")
    script = offline.run("completion", "bash").stdout
    for line, wanted in COMPLETIONS.items():
        words = line.split(" ")
        ask = f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _nodemark"
        done = run(["bash"], stdin=f'{script}\n{ask}; echo "${{COMPREPLY[@]}}"', cwd=offline.folder)
        assert sorted(done.stdout.split()) == wanted, line


# Types the line and a tab into a real zsh. Its `compadd` is wrapped so as to note what is offered.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'source ./setup.zsh'
zpty -w -n shell "$1"$'\t'
zpty -r shell seen '*FINISHED*'
"""
ZSH_SETUP = r"""
fpath=($PWD $fpath); autoload -U compinit; compinit -u -D
compadd() {
  local -a found
  if [[ " $* " != *" -"[OAD]" "* ]]; then builtin compadd -O found "$@"; fi
  print -l -- $found >> offered
  builtin compadd "$@"
}
finish() { print FINISHED }
comppostfuncs=(finish)
"""


def test_zsh_completes_commands_options_and_values(offline):
    offline.file("")
    (offline.folder / "_nodemark").write_text(offline.run("completion", "zsh").stdout)
    (offline.folder / "setup.zsh").write_text(ZSH_SETUP)
    offered = offline.folder / "offered"
    for line, wanted in COMPLETIONS.items():
        offered.write_text("")
        run(["zsh", "-fc", ZSH_DRIVER, "zsh", line], offline.env(), cwd=offline.folder, timeout=60)
        assert sorted(set(offered.read_text().split())) == wanted, line
