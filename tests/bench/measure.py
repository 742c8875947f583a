"""What every scenario measures with."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Event, Watch, wait_until
from harness.process import Process, Word, tethered

PATIENCE = 900


@dataclass(frozen=True)
class Figure:
    what: str
    unit: str
    ours: float
    baseline: str = ""
    theirs: float = 0
    charted: str = ""  # Its label in the chart, if it is a headline.


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mib: float


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="nodemark-bench-") as folder:
        yield Path(folder)


def cost_of(command: Sequence[Word], env: Mapping[str, str], output: Path | None = None) -> Cost:
    """Under GNU time, since a child of this process would start with this process's peak memory."""
    with scratch() as folder:
        usage, errors = folder / "usage", folder / "errors"
        timed = tethered(["time", "-o", usage, "-f", "%U %S %M", *command])
        with (output or folder / "out").open("wb") as out, errors.open("wb") as err:
            began = time.monotonic()
            status = subprocess.call(timed, env=env, stdout=out, stderr=err)
            seconds = time.monotonic() - began
        assert status == 0, f"{command}: {errors.read_text()[-2000:]}"
        user, system, kib = map(float, usage.read_text().split())
    return Cost(seconds, user + system, kib / 1024)


def seconds_of(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def settle(*processes: Process) -> None:
    """Waits until each has been all but idle for a second."""

    def idle() -> bool:
        before = [process.cpu_seconds() for process in processes]
        time.sleep(1)
        return all(p.cpu_seconds() - cpu < 0.01 for p, cpu in zip(processes, before, strict=True))

    wait_until(idle, "the processes to settle", PATIENCE)


def first_seen(watch: Watch, name: str, kind: str = "ADDED") -> float:
    """When the watch got its first event of that kind for the object."""

    def found() -> Event | None:
        return next((e for e in list(watch.events) if (e.name, e.type) == (name, kind)), None)

    return wait_until(found, f"{name} to be {kind}").time


def percentile(samples: Sequence[float], share: float) -> float:
    return sorted(samples)[min(len(samples) - 1, int(len(samples) * share))]
