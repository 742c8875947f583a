"""Child processes that see none of the caller's credentials and die with the harness."""

import os
import socket
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
Word = str | Path | int

_INHERITED = ("PATH", "TMPDIR", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS")
# The kernel sends the parent-death signal when the *thread* that forked ends, so one thread that
# lives as long as the process starts every child.
_parent = ThreadPoolExecutor(1)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def clean_env(home: Path, extra: Mapping[str, Word] | None = None) -> dict[str, str]:
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env |= {"HOME": str(home), "LANG": "C.UTF-8"}
    env |= {name: str(value) for name, value in (extra or {}).items()}
    return env | {"AWS_EC2_METADATA_DISABLED": "true"}


def tethered(command: Sequence[Word]) -> list[str]:
    """The command, made to end when the thread that starts it does."""
    return ["setpriv", "--pdeathsig", "KILL", "--", *map(str, command)]


def run(
    command: Sequence[Word],
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    check: bool = True,
    cwd: Path | None = None,
    timeout: float = 180,
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        tethered(command),
        input=stdin,
        env=env,
        cwd=cwd,
        timeout=timeout,
        capture_output=True,
        errors="replace",
        check=False,
    )
    words = " ".join(map(str, command))
    assert not check or done.returncode == 0, (
        f"{words}: exit {done.returncode}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    )
    return done


class Process:
    """A background process whose output goes to the file `log`."""

    def __init__(self, command: Sequence[Word], log: Path, env: Mapping[str, str]) -> None:
        self.name, self.log = Path(str(command[0])).name, log
        with log.open("wb") as output:
            self.popen = _parent.submit(
                lambda: subprocess.Popen(
                    tethered(command),
                    cwd=log.parent,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,  # Ctrl-C is the harness's to handle.
                )
            ).result()
        self.pid = self.popen.pid

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def running(self) -> bool:
        return self.popen.poll() is None

    def require_running(self) -> None:
        if not self.running():
            status = self.popen.returncode
            raise RuntimeError(f"{self.name} ended with {status}:\n{self.output()[-3000:]}")

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait(self, timeout: float = 60) -> int:
        return self.popen.wait(timeout)

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").iterdir()
        return sum(int((t / "schedstat").read_text().split()[0]) for t in threads) / 1e9

    def memory_mib(self, field: str = "VmHWM") -> float:
        """Peak resident memory, or with "VmRSS" the present."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024
