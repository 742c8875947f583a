"""Runs clang-tidy on every compiled file, except those found clean before with the same inputs."""

import argparse
import functools
import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.process import ROOT
from harness.tools import CACHE

CLEAN = CACHE / "tidy"


@functools.cache
def includes(file: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include\s*"([^"]+)"', file.read_text(), re.MULTILINE)
    folders = (file.parent, ROOT / "src", ROOT / "tests/unit")
    return [path.resolve() for n in names for f in folders if (path := f / n).is_file()]


def inputs(source: Path) -> list[Path]:
    seen, waiting = set(), [source]
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen.add(file)
            waiting += includes(file)
    settings = [path for folder in source.parents if (path := folder / ".clang-tidy").is_file()]
    return sorted(seen) + settings


@functools.cache
def system() -> bytes:
    """Stands for clang-tidy itself and for the system's headers."""
    versions = "clang-tidy --version | grep version; dpkg-query -W 'lib*-dev' 'clang-tidy*'"
    return subprocess.run(versions, shell=True, capture_output=True, check=False).stdout


def fingerprint(source: Path, command: str) -> str:
    # Without the checkout's path, so that a new clone of the same code is not checked again.
    digest = hashlib.sha256(system() + command.replace(str(ROOT), "").encode())
    for file in inputs(source):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def check(build: Path, source: Path, record: Path) -> bool:
    command = ["clang-tidy", "-p", str(build), "--quiet", str(source)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        record.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    CLEAN.mkdir(parents=True, exist_ok=True)
    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    records = {Path(e["file"]): CLEAN / fingerprint(Path(e["file"]), e["command"]) for e in entries}
    changed = [source for source, record in records.items() if not record.exists()]
    print(f"{len(changed)} of {len(records)} files to check", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda file: check(arguments.build, file, records[file]), changed))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
