"""What the tests with real Deployments share."""

import json
from typing import Any

from harness import Cluster, Watch, deployment, wait_equal
from harness.objects import condition_of


def deploy(cluster: Cluster, name: str, replicas: int, cores: int = 0, **spec: Any) -> None:
    container = {"name": "app", "image": "app", "resources": {"requests": {"cpu": str(cores)}}}
    cluster.apply(deployment(name, replicas, containers=[container], **spec))
    wait_equal(lambda: len(cluster.running(name)), replicas)


def fewest_ready(pods: Watch) -> int:
    """The fewest pods that were Ready at one time, since the watch began."""
    ready: dict[str, bool] = {}
    counts: list[int] = []
    for event in list(pods.events):
        ending = event.type == "DELETED" or "deletionTimestamp" in event.object["metadata"]
        ready[event.name] = (
            not ending and condition_of(event.object, "Ready").get("status") == "True"
        )
        if event.type != "LISTED":
            counts.append(sum(ready.values()))
    return min(counts)


def most_cordoned_at_once(nodes: Watch) -> int:
    state, most = {}, 0
    for event in list(nodes.events):
        state[event.name] = event.object["spec"].get("unschedulable", False)
        most = max(most, sum(state.values()))
    return most


def phase_of(cluster: Cluster, name: str, source: str = "NodeRule/r") -> str:
    """Of the node's turn, as its ledger has it; empty if it has none."""
    ledger = json.loads(cluster.annotations(name).get("nodemark.io/ledger-extension", "{}"))
    return str(ledger.get("rules", {}).get(source, {}).get("turn", {}).get("phase", ""))
