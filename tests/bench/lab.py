"""A control plane of its own for a scenario, with nodemark and kubectl to time against it."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import Cluster, Nodemark, tool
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
        self.cluster.wait_rule(name, timeout=PATIENCE)
        assert self.cluster.get("noderules", name)["status"]["syncedNodes"] >= nodes


@contextlib.contextmanager
def new_lab() -> Iterator[Lab]:
    with scratch() as folder, Cluster() as cluster, Nodemark(folder, cluster.kubeconfig) as runner:
        yield Lab(cluster, runner)
