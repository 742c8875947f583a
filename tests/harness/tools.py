"""Finds the programs that tests need, and installs the missing ones in the user's cache."""

import fcntl
import functools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .download import InstallError, Release, download
from .process import ROOT

CHOSEN_KUBERNETES = os.environ.get("KUBERNETES_VERSION", "").removeprefix("v")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nodemark"
MACHINE = platform.machine()
ARCH = {"x86_64": "amd64", "aarch64": "arm64"}.get(MACHINE, MACHINE)


@dataclass(frozen=True)
class Bundle:
    """Programs taken from one place, so that their versions agree. Sources are tried in order."""

    name: str
    programs: tuple[str, ...]  # PATH serves the others only if it has the first.
    version: str = ""  # If set, PATH serves only this version.
    conda: tuple[str, ...] = ()
    release: Release | None = None  # "{program}" in its URLs stands for the program's name.
    pip: str = ""
    debian: tuple[str, ...] = ()  # Unpacked, not installed: these packages would start services.


def _beside(url: str, suffix: str) -> Release:
    return Release(url, url + suffix)


def _github(project: str, tag: str, archive: str, checksums: str) -> Release:
    base = f"https://github.com/{project}/releases/download/{tag}"
    return Release(f"{base}/{archive}.tar.gz", f"{base}/{checksums.format(archive)}")


def _bundles() -> list[Bundle]:
    kubernetes, etcd, helm = CHOSEN_KUBERNETES or "1.34.3", "v3.5.21", "4.2.0"
    actionlint, ruff, moto = "1.7.12", "0.16.9", "5.1.22"
    kubernetes_url = f"https://dl.k8s.io/release/v{kubernetes}/bin/linux/{ARCH}/{{program}}"
    return [
        Bundle(
            f"kubernetes-{kubernetes}",
            ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "kubelet"),
            CHOSEN_KUBERNETES,
            (f"kubernetes-server={kubernetes}", f"kubernetes-client={kubernetes}"),
            _beside(kubernetes_url, ".sha256"),
        ),
        Bundle(
            "etcd",
            ("etcd",),
            conda=("etcd",),
            release=_github("etcd-io/etcd", etcd, f"etcd-{etcd}-linux-{ARCH}", "SHA256SUMS"),
        ),
        Bundle(
            "helm",
            ("helm",),
            conda=(f"kubernetes-helm={helm}",),
            release=_beside(f"https://get.helm.sh/helm-v{helm}-linux-{ARCH}.tar.gz", ".sha256sum"),
        ),
        Bundle(
            "actionlint",
            ("actionlint",),
            conda=(f"actionlint={actionlint}",),
            release=_github(
                "rhysd/actionlint",
                f"v{actionlint}",
                f"actionlint_{actionlint}_linux_{ARCH}",
                f"actionlint_{actionlint}_checksums.txt",
            ),
        ),
        Bundle(
            "ruff",
            ("ruff",),
            conda=(f"ruff={ruff}",),
            release=_github(
                "astral-sh/ruff", ruff, f"ruff-{MACHINE}-unknown-linux-gnu", "{}.tar.gz.sha256"
            ),
        ),
        Bundle("moto", ("moto_server",), conda=(f"moto={moto}",), pip=f"moto[server]=={moto}"),
        Bundle("promtool", ("promtool",), debian=("prometheus",)),
        # An installed containerd may be of any age and belongs to the host, so none is looked for.
        Bundle(
            "containerd",
            ("host-local", "bridge", "loopback", "containerd", "containerd-shim-runc-v2")
            + ("ctr", "runc"),
            debian=("containerd", "runc", "containernetworking-plugins"),
        ),
    ]


def _call(*command: str | Path, cwd: str | None = None) -> None:
    if subprocess.run(command, cwd=cwd, stdout=sys.stderr, check=False).returncode != 0:
        raise InstallError(f"failed: {' '.join(map(str, command))}")


def _on_path(bundle: Bundle, program: str) -> str | None:
    first = shutil.which(bundle.programs[0])
    if first is None:
        return None
    if bundle.version:
        reported = subprocess.run([first, "--version"], capture_output=True, text=True, check=False)
        if f"v{bundle.version}" not in reported.stdout.split():
            return None
    return shutil.which(program, path=Path(first).parent) or shutil.which(program)


def _unpack(bundle: Bundle, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        _call(ROOT / "scripts/need", "--download", *bundle.debian, cwd=work)
        for package in Path(work).glob("*.deb"):
            _call("dpkg", "--extract", package, work)
        folder.mkdir(parents=True, exist_ok=True)
        for place in ("usr/bin", "usr/sbin", "usr/lib/cni"):
            for file in Path(work, place).glob("*"):
                if file.name in bundle.programs:
                    shutil.move(file, folder / file.name)


def _install(bundle: Bundle, target: Path) -> None:
    home = target.parents[1]
    print(f"Installing {target.name} in {home}", file=sys.stderr)
    if bundle.conda and shutil.which("micromamba"):
        shutil.rmtree(home, ignore_errors=True)
        channel = ("--override-channels", "--channel=conda-forge")
        _call("micromamba", "create", "--yes", "--quiet", "--prefix", home, *channel, *bundle.conda)
    elif bundle.release:
        urls = (bundle.release.url, bundle.release.checksums)
        download(Release(*(url.format(program=target.name) for url in urls)), target)
    elif bundle.pip:
        _call(ROOT / "scripts/need", "python3-venv")
        _call(sys.executable, "-m", "venv", home)
        _call(home / "bin/pip", "install", "--quiet", bundle.pip)
    else:
        _unpack(bundle, target.parent)


def provide(bundle: Bundle, program: str, cache: Path) -> Path:
    if found := _on_path(bundle, program):
        return Path(found).absolute()
    target = cache / bundle.name / "bin" / program
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{bundle.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            _install(bundle, target)
    return target


@functools.cache
def tool(program: str) -> Path:
    return provide(next(b for b in _bundles() if program in b.programs), program, CACHE)
