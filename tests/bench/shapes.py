"""Nodes, pods and rules in bulk."""

from collections.abc import Iterator

from harness import Object, cloud_node, pod, rule, taint, toleration
from harness.objects import fleet_name

TEAMS = 50
MARKS: Object = {
    "labels": {"example.com/bench": "on"},
    "taints": [taint("example.com/bench=on:NoSchedule")],
}


def nodes(count: int, labels: int = 0) -> Iterator[Object]:
    """Cloud nodes of about 9 KB, in TEAMS teams. `labels` adds features that vary by node."""
    for index in range(count):
        features = {f"feature.example.com/f{i}": f"v{(index + i) % 7}" for i in range(labels)}
        yield cloud_node(fleet_name(index), {"team": f"t{index % TEAMS}", **features})


def pods(count: int, node_count: int) -> Iterator[Object]:
    for index in range(count):
        tolerations = [toleration(f"soon-{index % TEAMS}:NoExecute", 60)] if index % 3 else []
        labels = {"app": f"app-{index % 500}"}
        yield pod(f"web-{index}", fleet_name(index % node_count), labels, tolerations=tolerations)


def rules(count: int, evicting: bool = False) -> Iterator[Object]:
    """Each selects one team. Every second round of teams follows from the round before, and two of
    its three marks are templates."""
    for index in range(count):
        team = f"t{index % TEAMS}"
        follows = index // TEAMS % 2 == 1
        selector = {f"example.com/r{index - TEAMS}": team} if follows else {"team": team}
        zone = "$(metadata.labels['topology.kubernetes.io/zone'])"
        effect = "NoExecute" if evicting and index % 25 == 0 else "PreferNoSchedule"
        marks = {
            "labels": {f"example.com/r{index}": "$(metadata.labels['team'])"},
            "annotations": {f"example.com/r{index}": f"in {zone}"},
            "taints": [taint(f"soon-{index}:{effect}")],
        }
        yield rule(f"r{index}", nodes={"matchLabels": selector}, set=marks)
