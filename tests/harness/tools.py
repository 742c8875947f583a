"""Finds the programs that tests need: on PATH, else from conda-forge, else from their makers.

Run as a module, it installs the named programs and prints where they are.
"""

import fcntl
import functools
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CHOSEN_KUBERNETES = os.environ.get("KUBERNETES_VERSION", "")
KUBERNETES = CHOSEN_KUBERNETES or "1.34.3"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nodemark"


@dataclass(frozen=True)
class Bundle:
    """Programs that are taken from one place, so that their versions agree."""

    name: str
    programs: tuple[str, ...]
    conda: tuple[str, ...]


BUNDLES = (
    Bundle(
        f"kubernetes-{KUBERNETES}",
        ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "kubelet"),
        (f"kubernetes-server={KUBERNETES}", f"kubernetes-client={KUBERNETES}"),
    ),
    Bundle("etcd", ("etcd",), ("etcd",)),
    Bundle("helm", ("helm",), ("kubernetes-helm",)),
    Bundle("moto", ("moto_server",), ("moto",)),
)


@functools.cache
def tool(program: str) -> Path:
    bundle = next(b for b in BUNDLES if program in b.programs)
    if shutil.which(bundle.programs[0]) and (found := shutil.which(program)):
        return Path(found)
    home = CACHE / bundle.name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{bundle.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "bin" / program).exists():
            create = ["micromamba", "create", "-yq", "-p", str(home), "-c", "conda-forge"]
            subprocess.run([*create, *bundle.conda], check=True, stdout=sys.stderr)
    return home / "bin" / program
