"""The invariants of marks, on every node, and of the pods and limits of the scenario's pools."""

from dataclasses import dataclass, field

from harness import Event

from .history import EVICTION, Findings, Own, cause_of_end, is_ending
from .node_marks import MarkedNode, follow_marks
from .scenario import (
    CORDON,
    CORDONED_BY_HAND,
    FENCE,
    LIMITS,
    RULES_WRITE,
    STAND_IN,
    WANTED,
    Marks,
    is_closed,
    pool_of,
)


@dataclass
class _Node(MarkedNode):
    # The marks that have, at some moment since they were put on, not been wanted.
    removable: set[str] = field(default_factory=set)
    evicted_from: bool = False  # Since it was last free of the fence.

    def closed(self) -> bool:
        return is_closed(self.marks)


@dataclass
class _Pod:
    node: str
    late: bool  # It was bound to a node that was closed already, as no scheduler would.
    evictable: bool  # Its node has been closed during its life.


def _foreign(marks: Marks) -> Marks:
    return {k: v for k, v in marks.items() if k != CORDON and not k.startswith(RULES_WRITE)}


class Judge:
    def __init__(self, own: Own, findings: Findings) -> None:
        self._own, self._breach, self._seen = own, findings.breach, findings.seen
        self._nodes: dict[str, _Node] = {}
        self._pods: dict[str, _Pod] = {}
        self._ended: set[str] = set()

    def take(self, kind: str, event: Event) -> None:
        if kind == "nodes":
            self._take_node(event)
        elif kind == "pods" and pool_of(event.object["spec"].get("nodeName", "")) in LIMITS:
            self._take_pod(event)

    def _take_node(self, event: Event) -> None:
        before = follow_marks(self._nodes, event, _Node)
        if before is None:
            return
        node = self._nodes[event.name]
        marks = node.marks
        if event.version not in self._own.versions:
            self._check_write(event, before, node)
        node.removable &= marks.keys()
        node.removable |= {k for k in WANTED if k in marks and not WANTED[k](event.object)}
        node.evicted_from &= node.closed()
        for pod in self._pods.values():
            pod.evictable |= pod.node == event.name and node.closed()
        if CORDON in marks and CORDON not in before and pool_of(event.name) in LIMITS:
            self._seen["cordons"] += 1
            self._check_brake(event, pool_of(event.name))

    def _check_write(self, event: Event, before: Marks, node: _Node) -> None:
        if lost := _foreign(before).items() ^ _foreign(node.marks).items():
            self._breach("foreign", event, f"another writer's {sorted(lost)} changed")
        for key in WANTED.keys() & before.keys() - node.marks.keys():
            self._seen["removals"] += 1
            if key not in node.removable and WANTED[key](event.object):
                self._breach("wanted", event, f"{key} was removed, though wanted all along")
        if FENCE in node.marks and FENCE not in before:
            self._seen["NoExecute taints"] += 1
            if left := [n for n, p in self._pods.items() if p.node == event.name and not p.late]:
                self._breach("budget", event, f"NoExecute came down on {left}")

    def _check_brake(self, event: Event, pool: str) -> None:
        counted = [
            name
            for name, node in self._nodes.items()
            if pool_of(name) == pool
            and (node.evicted_from or (CORDON in node.marks and name not in CORDONED_BY_HAND))
        ]
        self._seen["times at the brake's limit"] += len(counted) == LIMITS[pool]
        if len(counted) > LIMITS[pool]:
            self._breach("brake", event, f"{counted} are disrupted at once")

    def _take_pod(self, event: Event) -> None:
        if event.name in self._ended:
            return
        name = event.object["spec"]["nodeName"]
        node = self._nodes.get(name, _Node({}))
        pod = self._pods.setdefault(event.name, _Pod(name, node.closed(), node.closed()))
        if not is_ending(event):
            return
        del self._pods[event.name]
        self._ended.add(event.name)
        cause = cause_of_end(event)
        if cause == EVICTION:
            self._seen["evictions"] += 1
            if not pod.evictable:
                self._breach("eviction", event, f"evicted from {name}, which was never closed")
            node.evicted_from |= STAND_IN in node.marks
            self._check_brake(event, pool_of(name))
        elif cause == "DeletionByTaintManager" and not pod.evictable:
            # Its cache of nodes lags after a restart of the API server. The taint was gone before
            # the pod came.
            self._seen["deletions for a taint that had been lifted"] += 1
        elif event.type != "GONE" and event.name not in self._own.deletions and not pod.late:
            self._breach("budget", event, f"ended by {cause}, which asks no budget")
