"""The scripts behind `make`: installing programs, the layer check and the demo."""

import functools
import hashlib
import io
import os
import shutil
import sys
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import ROOT
from harness.download import InstallError, Release
from harness.process import run
from harness.tools import Bundle, provide

PROGRAM = b"#!/bin/sh\necho Example v1.2.3\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The URL of a release server for tmp_path/site, on a machine with nothing on PATH."""
    (tmp_path / "site").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def bare_release(site, folder, checksum, version=""):
    (folder / "site/server").write_bytes(PROGRAM)
    (folder / "site/server.sha256").write_text(checksum)
    release = Release(site + "/{program}", site + "/{program}.sha256")
    return Bundle("example", ("server", "client"), version, ("example",), release)


def test_a_release_is_downloaded_once(site, tmp_path):
    bundle = bare_release(site, tmp_path, hashlib.sha256(PROGRAM).hexdigest())
    path = provide(bundle, "server", tmp_path / "cache")
    assert path.read_bytes() == PROGRAM and path.stat().st_mode & 0o111
    shutil.rmtree(tmp_path / "site")
    assert provide(bundle, "server", tmp_path / "cache") == path


def test_a_wrong_or_missing_checksum_installs_nothing(site, tmp_path):
    bundle = bare_release(site, tmp_path, "0" * 64)
    with pytest.raises(InstallError, match="has the checksum"):
        provide(bundle, "server", tmp_path / "cache")
    with pytest.raises(InstallError, match=r"cannot download .*client\.sha256"):
        provide(bundle, "client", tmp_path / "cache")
    assert not list((tmp_path / "cache/example/bin").iterdir())


def test_a_program_is_taken_out_of_an_archive(site, tmp_path):
    archive = tmp_path / "site/all.tar.gz"
    with tarfile.open(archive, "w:gz") as writer:
        member = tarfile.TarInfo("linux/server")
        member.size = len(PROGRAM)
        writer.addfile(member, io.BytesIO(PROGRAM))
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    (tmp_path / "site/SUMS").write_text(f"{'0' * 64}  other.tar.gz\n{checksum}  all.tar.gz\n")
    bundle = Bundle("example", ("server",), release=Release(f"{site}/all.tar.gz", f"{site}/SUMS"))
    assert provide(bundle, "server", tmp_path / "cache").read_bytes() == PROGRAM


@pytest.mark.parametrize("version, source", [("", "path"), ("1.2.3", "path"), ("1.2.4", "cache")])
def test_path_comes_first_unless_it_has_another_version(site, tmp_path, version, source):
    bundle = bare_release(site, tmp_path, hashlib.sha256(PROGRAM).hexdigest(), version)
    shutil.copytree(tmp_path / "site", tmp_path / "path")
    (tmp_path / "path/server").chmod(0o755)
    assert provide(bundle, "server", tmp_path / "cache").is_relative_to(tmp_path / source)


def test_the_layer_check_names_each_forbidden_include(tmp_path):
    (tmp_path / "plan").mkdir()
    includes = ['"model/node.h"', '"kube/api.h"', "<boost/beast/http.hpp>", '"model/../net/url.h"']
    (tmp_path / "plan/a.h").write_text("".join(f"#include {name}\n" for name in includes))
    done = run([sys.executable, ROOT / "scripts/check_layers.py", tmp_path], check=False)
    assert done.returncode == 1
    assert [line.split("a.h:")[1] for line in done.stdout.splitlines()] == [
        "2: plan may not use kube",
        "3: only net may include Beast",
        "4: name model/../net/url.h by its path below src/",
    ]


def test_the_demo_runs_to_its_end():
    env = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    output = run([sys.executable, ROOT / "scripts/demo.py"], env, timeout=300).stdout
    rows = [line.split() for line in output.splitlines() if line.startswith("node-4 ")]
    assert rows[0] == ["node-4", "gpu", "ml", "dedicated"]
    assert rows[-1] == ["node-4", "gpu", "<none>", "<none>"]
