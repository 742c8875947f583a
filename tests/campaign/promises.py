"""The five promises, judged on the pools that run real workloads."""

from dataclasses import dataclass, field

from harness import Event
from harness.objects import condition_of

from . import services
from .history import EVICTION, Findings, Own, cause_of_end, is_ending
from .node_marks import MarkedNode, follow_marks
from .scenario import CORDON, CORDONED_BY_HAND, DRAINED, Marks, holds, pool_of
from .services import EDGE, GATE, NOTICES, RUNS, SLIP, SOURCES, TRIGGERED, Source, takes_pods

# A write may have been on its way for this long, so it need not know of anything newer.
GRACE_SECONDS = 5


@dataclass
class _Node(MarkedNode):
    causes: set[str] = field(default_factory=set)  # The rules that its conditions trigger.
    closed_at: dict[Source, float] = field(default_factory=dict)  # By those that hold it now.
    counted: set[Source] = field(default_factory=set)  # Those that count it against their limits.


@dataclass
class _Pod:
    app: str
    node: str
    # It was bound to a node that was closed or only just registered. Whoever put it there may not
    # have heard yet, and the DaemonSet controller deletes what it made for a Node that has gone.
    late: bool
    ready: bool = False


class Promises:
    def __init__(self, own: Own, findings: Findings) -> None:
        self._own, self._breach, self._seen = own, findings.breach, findings.seen
        self._nodes: dict[str, _Node] = {}
        self._pods: dict[str, _Pod] = {}
        self._ended: set[str] = set()
        self._paused_at: dict[str, float] = {}  # By pool.
        self._versions: set[int] = set()  # Of the statuses judged, since a new list repeats them.

    def take(self, kind: str, event: Event) -> None:
        if kind == "nodes" and event.name in services.NODES:
            self._take_node(event)
        elif kind == "pods" and event.object["spec"].get("nodeName") in services.NODES:
            self._take_pod(event)
        elif kind == "noderules" and not event.removes and event.version not in self._versions:
            self._versions.add(event.version)
            self._check_status(event)
        elif kind == "nodebudgets" and event.object["spec"].get("paused"):
            self._paused_at.setdefault(event.name, event.time)
        elif kind == "nodebudgets":
            self._paused_at.pop(event.name, None)

    def _take_node(self, event: Event) -> None:
        before = follow_marks(self._nodes, event, _Node)
        if before is None:
            return
        node = self._nodes[event.name]
        marks = node.marks
        node.causes = {s.name for s in TRIGGERED if holds(event.object, s.condition)}
        holders = [source for source in SOURCES if source.has_closed(marks)]
        node.closed_at = {source: node.closed_at.get(source, event.time) for source in holders}
        if DRAINED in marks and NOTICES in holders:
            holders.remove(NOTICES)  # Its turn may be over, though the node stays closed.
        node.counted &= set(holders)
        if event.version in self._own.versions or marks == before:
            return
        for source in holders:
            if source.drains and CORDON in marks:
                self._count(event, event.name, source)
        if CORDON in marks and CORDON not in before:
            self._check_pause(event, event.name, "cordoned")
        self._check_holds(event, before, node)
        self._check_stranding(event, before, marks)
        self._check_gate(event, before, marks)

    def _take_pod(self, event: Event) -> None:
        if event.name in self._ended:
            return
        name = event.object["spec"]["nodeName"]
        node = self._nodes.get(name, _Node({}))
        app = event.object["metadata"].get("labels", {}).get("app", "")
        late = bool(node.closed_at) or GATE in node.marks
        pod = self._pods.setdefault(event.name, _Pod(app, name, late))
        if not is_ending(event):
            pod.ready = condition_of(event.object, "Ready").get("status") == "True"
            return
        del self._pods[event.name]
        self._ended.add(event.name)
        if cause_of_end(event) == EVICTION:
            self._seen["evictions of " + ("DaemonSets" if app == "ingress" else "Deployments")] += 1
            self._check_pause(event, name, "evicted")
            # A taint counts a node only if it ends a pod there. Drains leave DaemonSets alone.
            for source in node.closed_at:
                if not source.drains and (app == "ingress" or len(node.closed_at) == 1):
                    self._count(event, name, source)
        elif event.type != "GONE" and event.name not in self._own.deletions:
            self._check_budget(event, pod)

    def _check_budget(self, event: Event, pod: _Pod) -> None:
        """Promise 1. The API server keeps an eviction within the budget; nothing else asks it."""
        others = [other for other in self._pods.values() if other.app == pod.app]
        if pod.app in services.REPLICAS:
            surplus = len(others) >= services.REPLICAS[pod.app]
        else:
            surplus = any(other.node == pod.node for other in others)
        left = sum(other.ready for other in others)
        past_budget = pod.ready and left < services.MIN_AVAILABLE.get(pod.app, 0)
        if past_budget or (pod.ready and not pod.late and not surplus):
            self._breach("pods", event, f"ended by {cause_of_end(event)}, leaving {left} Ready")

    def _count(self, event: Event, name: str, source: Source) -> None:
        """Promise 2, whenever a node begins to count."""
        node, pool = self._nodes[name], pool_of(name)
        if source in node.counted:
            return
        self._seen[f"nodes disrupted by {source.name}"] += 1
        self._seen["nodes disrupted by two at once"] += bool(node.counted)
        node.counted.add(source)
        nodes = self._nodes.items()
        own = [n for n, state in nodes if source in state.counted]
        self._check_limit(event, f"the limit of {source.name}", own, source.limit)
        if source in TRIGGERED:
            sharing = [n for n, state in nodes if not state.counted.isdisjoint(TRIGGERED)]
            self._check_limit(event, "the shared limit", sharing, services.SHARED_LIMIT)
        if most := services.MAX_UNAVAILABLE.get(pool):
            down = [n for n, s in nodes if pool_of(n) == pool and (s.counted or CORDON in s.marks)]
            self._check_limit(event, "a NodeBudget's limit", down, most)

    def _check_limit(self, event: Event, what: str, names: list[str], limit: int) -> None:
        if len(names) == limit:
            self._seen[f"times at {what}"] += 1
        elif len(names) > limit:
            self._breach("limits", event, f"{sorted(names)} are disrupted at once, past {what}")

    def _check_pause(self, event: Event, name: str, what: str) -> None:
        paused_for = event.time - self._paused_at.get(pool_of(name), event.time)
        if paused_for > GRACE_SECONDS and event.type != "LISTED":
            self._breach("pause", event, f"{what} {paused_for:.0f} s into a pause")

    def _check_holds(self, event: Event, before: Marks, node: _Node) -> None:
        """Promise 3. No slip's taint, removal or cordon ever lands."""
        harm = [key for key in node.marks.keys() - before.keys() if key.startswith(SLIP)]
        harm += [f"no {key}" for key in (RUNS, EDGE) if key in before and key not in node.marks]
        asked = event.name in CORDONED_BY_HAND or any(source.drains for source in node.closed_at)
        if CORDON in node.marks and not asked:
            harm.append("a cordon that no sound rule asks for")
        if harm:
            self._breach("held", event, f"it has {harm}")

    def _check_stranding(self, event: Event, before: Marks, marks: Marks) -> None:
        """Promise 4."""
        app = before.get(RUNS, "")

        def serves(state: Marks) -> bool:
            return state.get(RUNS) == app and takes_pods(state)

        if app in services.REPLICAS and serves(before) and not serves(marks):
            left = sum(serves(node.marks) for node in self._nodes.values())
            self._seen["times that a workload had one node left"] += left == 1
            if not left:
                self._breach("stranding", event, f"{app} has no node left")

    def _check_gate(self, event: Event, before: Marks, marks: Marks) -> None:
        if GATE in before and GATE not in marks:
            self._seen["gates opened"] += 1
            if not any(pod.app == "cni" and pod.ready for pod in self._pods_on(event.name)):
                self._breach("gate", event, "it opened with no Ready pod of its DaemonSet")

    def _check_status(self, event: Event) -> None:
        """Promise 5, for statuses."""
        meta, status = event.object["metadata"], event.object.get("status", {})
        if status.get("observedGeneration") != meta["generation"]:
            return
        ready = condition_of(event.object, "Ready")
        self._seen[f"statuses {ready['reason']}"] += 1
        if ready["status"] != "True":
            return
        if SLIP in meta.get("labels", {}) or event.name == "quiet":
            self._breach("status", event, f"{ready['reason']}, though it needs a person")
        for source in (s for s in TRIGGERED if s.name == event.name and event.type != "LISTED"):
            for name, node in self._nodes.items():
                closed_for = event.time - node.closed_at.get(source, event.time)
                left = any(p.app in services.REPLICAS and not p.late for p in self._pods_on(name))
                if left and source.name in node.causes and closed_for > GRACE_SECONDS:
                    self._breach("status", event, f"{ready['reason']}, with pods left on {name}")

    def _pods_on(self, name: str) -> list[_Pod]:
        return [pod for pod in self._pods.values() if pod.node == name]
