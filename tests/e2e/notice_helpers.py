"""What the tests of notices share."""

import json

from harness import Cluster, Object, budget

NTH = "aws-node-termination-handler"


def add_instance(cluster: Cluster, name: str, instance: str = "") -> None:
    """A node whose instance is "i-NAME" unless another is given."""
    cluster.add_node(name, providerID=f"aws:///us-east-2a/{instance or f'i-{name}'}")


def notices(cluster: Cluster, name: str) -> list[Object]:
    text = cluster.annotations(name).get("nodemark.io/notices")
    return list(json.loads(text)["notices"]) if text else []


def taint_keys(cluster: Cluster, name: str) -> set[str]:
    """Each as "key:Effect"."""
    return {f"{t['key']}:{t['effect']}" for t in cluster.node(name)["spec"].get("taints", [])}


def reasons(cluster: Cluster, name: str) -> set[str]:
    return {e["reason"] for e in cluster.items("events") if e["involvedObject"]["name"] == name}


def add_guarded_pod(cluster: Cluster, name: str, node: str, grace: int = 30) -> None:
    """A pod whose budget, of the same name, refuses every eviction."""
    cluster.add_pod(name, node, {"app": name}, terminationGracePeriodSeconds=grace)
    cluster.create(budget(name, {"app": name}, minAvailable=1))
    counts = {"currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1, "disruptionsAllowed": 0}
    status = {"status": {"observedGeneration": 1, **counts}}
    cluster.patch("poddisruptionbudgets", f"{name}/status", status)


def reboot(cluster: Cluster, name: str) -> None:
    cluster.patch("nodes", f"{name}/status", {"status": {"nodeInfo": {"bootID": "rebooted"}}})
