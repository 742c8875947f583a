"""A control plane of its own for a scenario, with nodemark and kubectl to time against it."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import Cluster, Nodemark, tool, wait_until
from harness.process import Word

from .measure import PATIENCE, Cost, cost_of, scratch


@dataclass(frozen=True)
class Lab:
    cluster: Cluster
    nodemark: Nodemark

    def ours(self, *args: Word, env: Mapping[str, Word] | None = None) -> Cost:
        return cost_of(self.nodemark.command(args), self.nodemark.env(env))

    def kubectl(self, *args: Word, output: Path | None = None) -> Cost:
        return cost_of([tool("kubectl"), *args], self.cluster.env, output)

    def wait_synced(self, name: str, nodes: int) -> None:
        def synced() -> bool:
            rule = self.cluster.get("noderules", name)
            status = rule["status"]
            current = status["observedGeneration"] == rule["metadata"]["generation"]
            ready = status["conditions"][0]["status"] == "True"
            return bool(current and ready and status["syncedNodes"] >= nodes)

        wait_until(synced, f"rule {name}", PATIENCE)


@contextlib.contextmanager
def new_lab() -> Iterator[Lab]:
    with scratch() as folder, Cluster() as cluster, Nodemark(folder, cluster.kubeconfig) as runner:
        yield Lab(cluster, runner)
