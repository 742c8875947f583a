"""One campaign, from an empty cluster to the nodes given back."""

import contextlib
import json
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Cluster, Kubelet, Nodemark, Proxy, wait_equal

from . import scenario
from .churn import Churn
from .faults import Faults
from .judge import Judge

STEP_SECONDS = 0.06
STEPS_TO_A_FAULT = 3


@contextlib.contextmanager
def populated(cluster: Cluster, seed: int) -> Iterator[Churn]:
    cluster.start_controllers()
    kubelet = Kubelet(cluster)
    try:
        churn = Churn(cluster, seed)
        churn.populate()
        yield churn
    finally:
        kubelet.stop()


class Campaign:
    def __init__(self, churn: Churn, proxy: Proxy, nodemark: Nodemark, seed: int) -> None:
        self.churn, self._cluster, self._nodemark = churn, churn.cluster, nodemark
        self._nodes, self._pods = self._cluster.watch("nodes"), self._cluster.watch("pods")
        self._random = random.Random(f"upheavals {seed}")
        self.faults = Faults(churn, proxy, nodemark, seed)

    def churn_for(self, steps: int) -> None:
        for step in range(steps):
            with self.churn.lock:
                self.churn.step()
            if step % STEPS_TO_A_FAULT == 0:
                self.faults.strike_connection()
            self.faults.tend()
            time.sleep(STEP_SECONDS)

    def round(self, upheavals: list[Callable[[], None]], steps_between: int) -> None:
        for upheaval in self._random.sample(upheavals, len(upheavals)):
            self.churn_for(steps_between)
            with self.churn.lock:
                upheaval()
        self.churn_for(steps_between)

    def judge(self) -> Judge:
        judge = Judge(self.churn.own_versions, self.churn.own_deletions)
        judge.replay(list(self._nodes.events), list(self._pods.events))
        return judge

    def save_history(self, file: Path) -> None:
        events = sorted(self._nodes.events + self._pods.events, key=lambda event: event.version)
        offset = time.time() - time.monotonic()
        with file.open("w") as out:
            for event in events:
                print(json.dumps(vars(event) | {"time": event.time + offset}), file=out)

    def unsettled(self) -> list[object]:
        """How the nodes differ from `nodemark plan`, and from the scenario's own reckoning."""
        found: list[object] = self._nodemark.run("plan", "-o", "json").json()["nodes"]
        for state in self._cluster.items("nodes"):
            marks = scenario.marks_of(state)
            wrong = [k for k, wanted in scenario.WANTED.items() if wanted(state) != (k in marks)]
            found += [(state["metadata"]["name"], key) for key in wrong]
        return found

    def settle(self, timeout: float) -> None:
        self.faults.cease()
        with self.churn.lock:
            self.churn.give_way()
        wait_equal(self.unsettled, [], timeout)

    def unreleased(self) -> list[object]:
        """How the nodes differ from what they would be had nodemark never run."""
        found: list[object] = []
        for state in self._cluster.items("nodes"):
            name = state["metadata"]["name"]
            differing = scenario.marks_of(state).items() ^ self.churn.unmarked[name].items()
            found += [(name, *mark) for mark in sorted(differing)]
        return found

    def release(self) -> None:
        """The watches end here, since wanted marks are now meant to go."""
        self._nodes.stop()
        self._pods.stop()
        for replica in self.faults.replicas:
            assert replica.stop() == 0
        self._cluster.delete("noderules")
        self._nodemark.run("release", "--all")
        assert not (left := self.unreleased()), f"release --all left {left}"
