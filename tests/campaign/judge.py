"""Replays every recorded state of the nodes and pods, in etcd's order, against the invariants."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from harness import Event, Object
from harness.objects import condition_of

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
    marks_of,
    pool_of,
)


@dataclass
class _Node:
    marks: Marks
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


def _cause_of_end(pod: Object) -> str:
    return condition_of(pod, "DisruptionTarget").get("reason") or "a plain delete"


class Judge:
    """`own_versions` and `own_deletions` are the test's doing, and break nothing."""

    def __init__(self, own_versions: set[int], own_deletions: set[str]) -> None:
        self.breaches: defaultdict[str, list[str]] = defaultdict(list)  # By invariant.
        self.seen: Counter[str] = Counter()  # Shows that the invariants were put to the test.
        self._own_versions, self._own_deletions = own_versions, own_deletions
        self._nodes: dict[str, _Node] = {}
        self._pods: dict[str, _Pod] = {}
        self._ended: set[str] = set()

    def replay(self, nodes: Iterable[Event], pods: Iterable[Event]) -> None:
        steps = {event.version: (event, self._take_pod) for event in pods}
        steps |= {event.version: (event, self._take_node) for event in nodes}
        for version in sorted(steps):
            event, take = steps[version]
            take(event)

    def _breach(self, invariant: str, event: Event, what: str) -> None:
        self.breaches[invariant].append(f"{event.name} at version {event.version}: {what}")

    def _take_node(self, event: Event) -> None:
        self.seen["node states"] += 1
        if event.type == "DELETED":
            del self._nodes[event.name]
            return
        marks = marks_of(event.object)
        node = self._nodes.setdefault(event.name, _Node(marks))
        before, node.marks = node.marks, marks
        if event.version not in self._own_versions:
            self._check_write(event, before, node)
        node.removable &= marks.keys()
        node.removable |= {k for k in WANTED if k in marks and not WANTED[k](event.object)}
        node.evicted_from &= node.closed()
        for pod in self._pods.values():
            pod.evictable |= pod.node == event.name and node.closed()
        if CORDON in marks and CORDON not in before:
            self.seen["cordons"] += 1
            self._check_brake(event, pool_of(event.name))

    def _check_write(self, event: Event, before: Marks, node: _Node) -> None:
        if lost := _foreign(before).items() ^ _foreign(node.marks).items():
            self._breach("foreign", event, f"another writer's {sorted(lost)} changed")
        for key in WANTED.keys() & before.keys() - node.marks.keys():
            self.seen["removals"] += 1
            if key not in node.removable and WANTED[key](event.object):
                self._breach("wanted", event, f"{key} was removed, though wanted all along")
        if FENCE in node.marks and FENCE not in before:
            self.seen["NoExecute taints"] += 1
            if left := [n for n, p in self._pods.items() if p.node == event.name and not p.late]:
                self._breach("budget", event, f"NoExecute came down on {left}")

    def _check_brake(self, event: Event, pool: str) -> None:
        counted = [
            name
            for name, node in self._nodes.items()
            if pool_of(name) == pool
            and (node.evicted_from or (CORDON in node.marks and name != CORDONED_BY_HAND))
        ]
        self.seen["times at the brake's limit"] += len(counted) == LIMITS[pool]
        if len(counted) > LIMITS[pool]:
            self._breach("brake", event, f"{counted} are disrupted at once")

    def _take_pod(self, event: Event) -> None:
        self.seen["pod states"] += 1
        if event.name in self._ended:
            return
        name = event.object["spec"]["nodeName"]
        node = self._nodes.get(name, _Node({}))
        pod = self._pods.setdefault(event.name, _Pod(name, node.closed(), node.closed()))
        if event.type != "DELETED" and "deletionTimestamp" not in event.object["metadata"]:
            return
        del self._pods[event.name]
        self._ended.add(event.name)
        cause = _cause_of_end(event.object)
        if cause == "EvictionByEvictionAPI":
            self.seen["evictions"] += 1
            if not pod.evictable:
                self._breach("eviction", event, f"evicted from {name}, which was never closed")
            node.evicted_from |= STAND_IN in node.marks
            self._check_brake(event, pool_of(name))
        elif event.name not in self._own_deletions and not pod.late:
            self._breach("budget", event, f"ended by {cause}, which asks no budget")
