"""How quickly turns follow each other, and what a large rollout costs."""

import itertools
import queue
import statistics
from collections.abc import Iterator

from harness import Event, Watch, rule, wait_until

from . import shapes
from .lab import new_lab
from .measure import Figure, seconds_of, settle

NODES = 5000


def ledger_of(event: Event) -> str:
    return str(
        event.object["metadata"].get("annotations", {}).get("nodemark.io/ledger-extension", "")
    )


def next_turn() -> Iterator[Figure]:
    count = 30
    with new_lab() as lab:
        for index in range(count):
            lab.cluster.add_node(f"n{index}", {"pool": "a"})
            lab.cluster.add_pod(
                f"p{index}", f"n{index}", owner="Job", terminationGracePeriodSeconds=0
            )
        lab.cluster.add_node("spare")
        lab.nodemark.controller()
        nodes = lab.cluster.watch("nodes")
        lab.cluster.apply(rule("r", nodes={"matchLabels": {"pool": "a"}}, drain=True, rollout={}))
        lab.wait_synced("r", count)
        began: dict[str, float] = {}
        ended: dict[str, float] = {}
        for event in nodes.events:
            if '"turn"' in ledger_of(event):
                began.setdefault(event.name, event.time)
            elif event.name in began:
                ended.setdefault(event.name, event.time)
        gaps = [(began[after] - ended[name]) * 1e3 for name, after in itertools.pairwise(began)]
        what = "From the end of a turn to the next"
        yield Figure(f"{what}, median of {len(gaps)}", "ms", statistics.median(gaps))
        yield Figure(f"{what}, slowest", "ms", max(gaps))


def large_rollout() -> Iterator[Figure]:
    with new_lab() as lab:
        lab.cluster.create_all(shapes.nodes(NODES))
        controller = lab.nodemark.controller()
        settle(controller)
        drained: queue.Queue[str] = queue.Queue()
        seen: set[str] = set()

        def note(event: Event) -> None:
            if '"phase":"Drained"' in ledger_of(event) and event.name not in seen:
                seen.add(event.name)
                drained.put(event.name)

        watch = Watch(lab.cluster, "nodes", note, fieldSelector="spec.unschedulable=true")
        limit = {"maxNodes": "10%"}
        lab.cluster.apply(rule("r", drain=True, rollout={"until": "Rebooted"}, disruption=limit))
        wait_until(lambda: drained.qsize() == NODES // 10, timeout=300)
        settle(controller)
        ours, theirs = lab.ours("status"), lab.kubectl("get", "nodes", "-o", "json")
        what = "`status`, 5,000 nodes of which 500 are in a turn"
        yield Figure(what, "s", ours.seconds, "`kubectl get nodes -o json`", theirs.seconds)

        def finish() -> None:
            for _ in range(NODES):
                booted = {"status": {"nodeInfo": {"bootID": "new"}}}
                lab.cluster.patch("nodes", f"{drained.get(timeout=300)}/status", booted)
            lab.wait_synced("r", NODES)

        what = "A round of reboots over 5,000 nodes, 10% at a time"
        yield Figure(what, "s", seconds_of(finish))
        watch.stop()
        writes = controller.metric("nodemark_node_writes_total", result="ok")
        yield Figure(f"{what}: writes a node", "", writes / NODES)
        yield Figure(f"{what}: own CPU", "s", controller.cpu_seconds())
        yield Figure(f"{what}: peak memory", "MiB", controller.memory_mib())
