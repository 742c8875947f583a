"""Runs the binary under test, as a command or in the background."""

import contextlib
import http.client
import ipaddress
import json
import os
import re
import signal
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import prometheus
from .api import Object
from .process import ROOT, Process, Word, clean_env, run
from .wait import wait_until

BINARY = Path(os.environ.get("NODEMARK_BINARY") or ROOT / "build/nodemark").absolute()
Env = Mapping[str, Word] | None
_SANITIZER = re.compile(r"^==\d+==.*Sanitizer|^\S+:\d+:\d+: runtime error: ", re.MULTILINE)


def _parse_logs(text: str, msg: str, fields: Object) -> list[Object]:
    lines = (line for line in text.split("\n")[:-1] if line.startswith('{"time"'))
    wanted = fields | ({"msg": msg} if msg else {})
    return [entry for entry in map(json.loads, lines) if wanted.items() <= entry.items()]


def _require_sound(status: int, output: str) -> None:
    assert status >= 0, f"nodemark died of {signal.Signals(-status).name}:\n{output[-4000:]}"
    assert not _SANITIZER.search(output), f"a sanitizer reported:\n{output[-8000:]}"


@dataclass(frozen=True)
class Result:
    returncode: int
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)

    def logs(self, msg: str = "", **fields: object) -> list[Object]:
        return _parse_logs(self.stderr, msg, fields)


class Daemon(Process):
    killed = False

    def logs(self, msg: str = "", **fields: object) -> list[Object]:
        """The JSON log lines so far that have this message and these fields."""
        return _parse_logs(self.output(), msg, fields)

    def wait_log(self, msg: str = "", **fields: object) -> Object:
        def found() -> list[Object]:
            alive = self.running()
            if not (lines := self.logs(msg, **fields)) and not alive:
                self.require_running()
            return lines

        return wait_until(found, f"the log line {msg!r} {fields}")[0]

    @property
    def port(self) -> int:
        return int(self.wait_log("listening")["port"])

    def get(self, path: str) -> tuple[int, str]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as client:
            client.request("GET", path)
            response = client.getresponse()
            return response.status, response.read().decode()

    def ready(self) -> bool:
        self.require_running()
        return self.get("/readyz")[0] == 200

    def metric(self, name: str, /, **labels: str) -> float:
        return prometheus.total(self.get("/metrics")[1], name, **labels)

    def stop(self) -> int:
        """SIGTERM; returns the exit status."""
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> None:
        self.killed = self.killed or self.running()
        super().kill()


class Nodemark:
    """`kubeconfig` becomes KUBECONFIG; `folder` is the home and working directory."""

    def __init__(self, folder: Path, kubeconfig: Path | None = None, binary: Path = BINARY) -> None:
        self.folder, self.binary = folder, binary
        self.daemons: list[Daemon] = []
        self._env: dict[str, Word] = {"KUBECONFIG": kubeconfig} if kubeconfig else {}
        self._no_metadata = socket.socket()  # Ours, and never listening.
        self._no_metadata.bind(("127.0.0.1", 0))

    def __enter__(self) -> "Nodemark":
        return self

    def __exit__(self, *_: object) -> None:
        """Stops what still runs, and fails if anything crashed or ignored SIGTERM."""
        self._no_metadata.close()
        with contextlib.ExitStack() as cleanup:
            for daemon in self.daemons:
                cleanup.callback(daemon.kill)
                daemon.signal(signal.SIGCONT)
                daemon.signal(signal.SIGTERM)
            for daemon in self.daemons:
                status = daemon.wait()
                ours = daemon.killed or status in (-signal.SIGTERM, -signal.SIGINT)
                _require_sound(0 if ours else status, daemon.output())

    def env(self, extra: Env = None) -> dict[str, str]:
        return clean_env(self.folder, {**self._env, **(extra or {})})

    def command(self, args: Sequence[Word]) -> list[str]:
        """The command line. An agent can reach no metadata service but one on loopback."""
        words = [str(word) for word in args]
        urls = re.findall(r"\0--metadata-url[=\0]([^\0]*)", "\0" + "\0".join(words))
        for host in filter(None, (urlsplit(u if "//" in u else f"//{u}").hostname for u in urls)):
            assert host == "localhost" or ipaddress.ip_address(host).is_loopback, host
        if "agent" in words and not urls and words[0] not in ("explain", "release", "taint"):
            words += ["--metadata-url", f"http://127.0.0.1:{self._no_metadata.getsockname()[1]}"]
        return [str(self.binary), *words]

    def run(self, *args: Word, stdin: str = "", env: Env = None, status: int | None = 0) -> Result:
        """Fails unless the command exits with `status`; None accepts any."""
        __tracebackhide__ = True
        done = run(self.command(args), self.env(env), stdin, check=False, cwd=self.folder)
        _require_sound(done.returncode, done.stderr)
        assert status in (None, done.returncode), (
            f"nodemark {' '.join(map(str, args))}: exit {done.returncode}, not {status}\n"
            f"{done.stdout[-4000:]}{done.stderr[-4000:]}"
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def start(self, *args: Word, env: Env = None) -> Daemon:
        log = self.folder / f"nodemark-{len(self.daemons)}.log"
        self.daemons.append(Daemon(self.command(args), log, self.env(env)))
        return self.daemons[-1]

    def _serve(self, args: Sequence[Word], env: Env, ready: bool) -> Daemon:
        daemon = self.start(*args, "--listen", "127.0.0.1:0", env=env)
        if ready:
            wait_until(daemon.ready, "nodemark's /readyz")
        return daemon

    def controller(self, *args: Word, env: Env = None, ready: bool = True) -> Daemon:
        return self._serve(["controller", *args], env, ready)

    def agent(self, node: str, *args: Word, env: Env = None, ready: bool = True) -> Daemon:
        return self._serve(["agent", "--node", node, *args], env, ready)

    def file(self, *documents: Object | str, name: str = "rules.yaml") -> Path:
        """Writes objects, or YAML text, to a file for `-f`."""
        texts = (d if isinstance(d, str) else json.dumps(d, indent=2) for d in documents)
        (self.folder / name).write_text("\n---\n".join(texts) + "\n")
        return self.folder / name
