"""Writes this folder's fixtures: a Node and a Pod as a real API server sends each, twice over.

Run from the repository's root: PYTHONPATH=tests /usr/bin/python3 tests/data/kube/capture.py
"""

from pathlib import Path

from harness import STRATEGIC, Cluster, cloud_node, taint, toleration

ENCODINGS = {"json": "application/json", "pb": "application/vnd.kubernetes.protobuf"}
AWKWARD = '<a>&b \u2028\u2029 \u00e9\U0001f600\ufffd / \x7f \t\b\f\n\r "\\ \x01\x1f'
NOON = "2027-01-01T12:00:00Z"


def add_objects(cluster: Cluster) -> None:
    node = cloud_node("n1", {"empty": ""}, ["gpu=a100:NoSchedule", "soft:PreferNoSchedule"])
    node["metadata"]["annotations"]["example.com/awkward"] = AWKWARD
    node["spec"]["taints"].append(taint("gone:NoExecute") | {"timeAdded": NOON})
    node["spec"]["unschedulable"] = True
    cluster.add_node(node)
    cluster.add_pod(
        "web",
        "n1",
        {"app": "web"},
        annotations={"kubernetes.io/config.mirror": "1"},
        terminationGracePeriodSeconds=7,
        volumes=[{"name": "a", "hostPath": {"path": "/a"}}, {"name": "b", "emptyDir": {}}],
        tolerations=[
            toleration("now=1:NoExecute", 0),
            toleration("past:NoExecute", -5),
            toleration(),
        ],
    )
    ready = {"type": "Ready", "lastTransitionTime": NOON}
    cluster.patch("pods", "web/status", {"status": {"conditions": [ready]}}, STRATEGIC)
    cluster.delete("pods", "web")


def main() -> None:
    with Cluster() as cluster:
        add_objects(cluster)
        for kind, name in (("node", "n1"), ("pod", "web")):
            path = cluster.path(f"{kind}s", name)
            for suffix, media_type in ENCODINGS.items():
                _, body = cluster.raw("GET", path, None, {"Accept": media_type})
                Path(__file__).with_name(f"{kind}.{suffix}").write_bytes(body)


if __name__ == "__main__":
    main()
