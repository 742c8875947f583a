"""Churns one controller for a long time, and fails unless its memory and descriptors stay flat."""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import Cluster, Daemon, Nodemark, Proxy

from .run import populated

STEP_SECONDS, STEPS_TO_A_SAMPLE = 0.2, 10
# How far the median of the last third may lie above that of the second. The first is the warm-up.
# Descriptors come and go with drains, and with the idle connections that they leave.
ALLOWED_GROWTH = {"RSS in KiB": 256, "file descriptors": 4}


def sample(controller: Daemon) -> dict[str, float]:
    return {
        "RSS in KiB": controller.memory_mib("VmRSS") * 1024,
        "file descriptors": len(os.listdir(f"/proc/{controller.pid}/fd")),
    }


def is_flat(name: str, values: list[float]) -> bool:
    third = len(values) // 3
    medians = [statistics.median(values[i * third : (i + 1) * third]) for i in range(3)]
    flat = medians[2] - medians[1] <= ALLOWED_GROWTH[name]
    shown = ", ".join(f"{median:g}" for median in medians)
    print(f"{name}: medians by third {shown}; most {max(values):g}; {'flat' if flat else 'GROWS'}")
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(prog="campaign.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    end = time.monotonic() + 60 * parser.parse_args().minutes
    samples, dice, cuts = [], random.Random(1), 0
    with (
        tempfile.TemporaryDirectory(prefix="nodemark-soak-") as logs,
        Cluster() as cluster,
        Proxy(cluster) as proxy,
        Nodemark(Path(logs)) as nodemark,
        populated(cluster, 1) as churn,
    ):
        controller = nodemark.controller("--leader-elect", "--kubeconfig", proxy.kubeconfig)
        while time.monotonic() < end:
            for _ in range(STEPS_TO_A_SAMPLE):
                churn.step()
                time.sleep(STEP_SECONDS)
            controller.require_running()
            samples.append(sample(controller))
            if dice.random() < 0.2:
                cuts += proxy.cut_watches(dice.choice(("/nodes$", "/noderules$", "/pods$", "")))
            proxy.log.clear()
        writes = controller.metric("nodemark_node_writes_total", result="ok")
        evictions = controller.metric("nodemark_evictions_total", result="evicted")
    print(f"{churn.steps} changes, {cuts} watches cut, {writes:g} writes, {evictions:g} evictions")
    verdicts = [is_flat(name, [taken[name] for taken in samples]) for name in ALLOWED_GROWTH]
    return 0 if all(verdicts) and writes > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
