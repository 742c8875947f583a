"""What tests most often do to nodes, pods and rules."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from . import objects
from .api import STRATEGIC, Api, ApiError, Object
from .wait import wait_equal, wait_until

NOT_READY = "node.kubernetes.io/not-ready"


class View(Api):
    def add_node(self, node: str | Object, *args: Any, **kwargs: Any) -> Object:
        """Takes a Node, or the arguments of `objects.node`. Lifts admission's not-ready taint."""
        body = objects.node(node, *args, **kwargs) if isinstance(node, str) else node
        self.create(body)
        return self.untaint(body["metadata"]["name"], NOT_READY)

    def add_fleet(self, count: int, labels: objects.Strings = None) -> list[str]:
        """Cloud nodes, one write each: they keep admission's not-ready taint."""
        names = [f"ip-10-0-{i // 256}-{i % 256}.compute.internal" for i in range(count)]
        with ThreadPoolExecutor(8) as pool:
            for _ in pool.map(lambda n: bool(self.create(objects.cloud_node(n, labels))), names):
                pass
        return names

    def node(self, name: str) -> Object:
        return self.get("nodes", name)

    def labels(self, name: str) -> dict[str, str]:
        return dict(self.node(name)["metadata"].get("labels", {}))

    def annotations(self, name: str) -> dict[str, str]:
        return dict(self.node(name)["metadata"].get("annotations", {}))

    def taints(self, name: str) -> set[str]:
        """Each as "key=value:Effect" or "key:Effect"."""
        return {objects.taint_text(entry) for entry in self.node(name)["spec"].get("taints", [])}

    def cordoned(self, name: str) -> bool:
        return bool(self.node(name)["spec"].get("unschedulable"))

    def label(self, name: str, labels: dict[str, str | None]) -> Object:
        """None removes a key."""
        return self.patch("nodes", name, {"metadata": {"labels": labels}})

    def annotate(self, name: str, annotations: dict[str, str | None]) -> Object:
        return self.patch("nodes", name, {"metadata": {"annotations": annotations}})

    def edit_taints(self, name: str, edit: Callable[[list[Object]], list[Object]]) -> Object:
        """Guarded by the resource version, so it loses no other writer's taint."""
        while True:
            node = self.node(name)
            guard = {"resourceVersion": node["metadata"]["resourceVersion"]}
            taints = edit(node["spec"].get("taints", []))
            try:
                return self.patch("nodes", name, {"metadata": guard, "spec": {"taints": taints}})
            except ApiError as error:
                if error.status != 409:
                    raise

    def taint(self, name: str, text: str) -> Object:
        return self.edit_taints(name, lambda taints: [*taints, objects.taint(text)])

    def untaint(self, name: str, key: str) -> Object:
        return self.edit_taints(name, lambda taints: [t for t in taints if t["key"] != key])

    def set_condition(self, name: str, kind: str, status: str, seconds_ago: float = 0) -> None:
        conditions = [objects.condition(kind, status, seconds_ago)]
        self.patch("nodes", f"{name}/status", {"status": {"conditions": conditions}}, STRATEGIC)

    def heartbeat(self, names: Iterable[str], seconds_ago: float = 0) -> None:
        """Times are whole seconds: vary `seconds_ago` to make each of a burst a real write."""
        conditions = [{"type": "Ready", "lastHeartbeatTime": objects.timestamp(seconds_ago)}]
        for name in names:
            self.patch("nodes", f"{name}/status", {"status": {"conditions": conditions}}, STRATEGIC)

    def add_namespace(self, name: str) -> None:
        self.apply(objects.manifest("v1", "Namespace", name))

    def add_pod(self, name: str, node: str, *args: Any, **kwargs: Any) -> Object:
        """Takes the arguments of `objects.pod`. The pod is Running and Ready on return."""
        namespace = self.create(objects.pod(name, node, *args, **kwargs))["metadata"]["namespace"]
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        return self.patch("pods", f"{name}/status", {"status": status}, STRATEGIC, namespace)

    def pods_on(self, node: str) -> set[str]:
        return self.names("pods", fieldSelector=f"spec.nodeName={node}")

    def add_budget(self, body: Object) -> None:
        """Returns once the controller-manager, which must be running, has counted its pods."""
        meta = self.apply(body)["metadata"]
        path = self.path("poddisruptionbudgets", meta["name"], meta["namespace"])
        wait_equal(
            lambda: self.call("GET", path)["status"]["observedGeneration"], meta["generation"]
        )

    def wait_rule(self, name: str, reason: str = "Synced") -> Object:
        """Waits for this reason on the rule's present generation; returns the Ready condition."""
        __tracebackhide__ = True

        def ready() -> Object:
            rule = self.get("noderules", name)
            status = rule["status"]
            assert status["observedGeneration"] == rule["metadata"]["generation"], status
            found: Object = {c["type"]: c for c in status["conditions"]}["Ready"]
            assert found["reason"] == reason, status
            return found

        return wait_until(ready, f"rule {name} to report {reason}")
