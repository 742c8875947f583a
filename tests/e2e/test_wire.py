"""What nodemark writes is what a real API server, and kubectl, take it for."""

from harness import rule, taint, wait_until
from harness.objects import manifest

AWKWARD = '<a>&b \u2028\u2029 \u00e9\U0001f600\ufffd / \x7f \t\b\f\n\r "\\ \x01\x1f'


def test_a_guard_holds_for_any_text_and_for_timed_taints(cluster, nodemark, proxy):
    cluster.add_node("n1", annotations={"note": AWKWARD})
    timed = taint("theirs:NoExecute") | {"timeAdded": "2027-01-01T00:00:00Z"}
    cluster.edit_taints("n1", lambda _: [timed])
    marks = {"annotations": {"note": AWKWARD * 2}, "taints": [taint("ours:NoSchedule")]}
    cluster.create(rule("notes", set=marks))
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.wait_rule("notes")
    assert cluster.annotations("n1")["note"] == AWKWARD * 2
    assert timed in cluster.node("n1")["spec"]["taints"]
    assert [request.status for request in proxy.requests("PATCH", "/nodes/")] == [200]


def test_kubectl_describe_shows_events_of_nodes_and_of_both_scopes_of_rule(cluster, nodemark):
    cluster.add_node("n1", {"pool": "gpu"}, ["starting:NoSchedule"])
    never = [{"type": "Never", "status": "True"}]
    gate = {"taint": {"key": "starting"}, "conditions": never, "timeout": "1s", "onTimeout": "Open"}
    cluster.apply(rule("gate", gate=gate))
    terms = [{"matchExpressions": [{"key": "pool", "operator": "Exists"}]}]
    spec = {"nodeSelectorTerms": terms, "merge": {"labels": {"team": "ml"}}}
    version = "kubebuilder.kube.node.labeler.io/v1alpha1"
    cluster.apply(manifest(version, "NodeLabeler", "old", "kube-system", spec=spec))
    nodemark.controller()

    def events(*words):
        return cluster.kubectl("describe", *words).stdout.rpartition("\nEvents:")[2]

    for words in (["node/n1"], ["noderule/gate"], ["nodelabeler/old", "-n", "kube-system"]):
        wait_until(lambda w=words: "nodemark" in events(*w), f"an Event of {words}")
