"""Compares what `nodemark plan` foretells of a rule with what the rule then does."""

from harness import Cluster, Nodemark, Object, rule, taint

from .scenario import CORDON, Marks, marks_of

# A mark's key as in `Marks` with its new value, or a pod's name with "goes"; each by its node.
LEDGER = {"nodemark.io/ledger@", "nodemark.io/ledger-extension@"}
Outcome = set[tuple[str, str, str | None]]


def foretold(nodemark: Nodemark, body: Object) -> Outcome:
    plan = nodemark.run("plan", "-f", nodemark.file(body), "-o", "json").json()
    found: Outcome = set()
    for node in plan["nodes"]:
        for change in node["changes"]:
            keys = {"cordon": CORDON, "annotation": f"{change['key']}@"}
            found.add((node["name"], keys.get(change["kind"], change["key"]), change["to"]))
        found |= {(node["name"], pod["name"], "goes") for pod in node["evictions"]}
    return found


def _marks(cluster: Cluster) -> dict[str, Marks]:
    return {state["metadata"]["name"]: marks_of(state) for state in cluster.items("nodes")}


def _pods(cluster: Cluster) -> set[tuple[str, str]]:
    live = (pod for pod in cluster.items("pods") if "deletionTimestamp" not in pod["metadata"])
    return {(pod["spec"].get("nodeName", ""), pod["metadata"]["name"]) for pod in live}


def carried_out(cluster: Cluster, body: Object) -> Outcome:
    """Applies the rule to a cluster in which nothing else stirs."""
    marks, pods = _marks(cluster), _pods(cluster)
    cluster.apply(body)
    cluster.wait_rule(body["metadata"]["name"])
    happened: Outcome = {(node, pod, "goes") for node, pod in pods - _pods(cluster)}
    for name, after in _marks(cluster).items():
        changed = {key for key, _ in after.items() ^ marks[name].items()} - LEDGER
        happened |= {(name, key, after.get(key)) for key in changed}
    return happened


def retiring_rule(name: str) -> Object:
    """Changes a label and ends the pods of a Deployment and a DaemonSet."""
    marks = {"labels": {"example.com/old": "yes"}, "taints": [taint("example.com/old:NoExecute")]}
    return rule("retire", nodes={"namePatterns": [name]}, set=marks)
