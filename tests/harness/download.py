"""Takes one program from its makers' release, and only if the published checksum agrees."""

import hashlib
import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.request import urlopen


class InstallError(RuntimeError):
    pass


@dataclass(frozen=True)
class Release:
    url: str  # Of the program, or of a .tar.gz that holds it.
    checksums: str  # The URL of its SHA-256, alone or in a list as sha256sum prints it.


def _fetch(url: str, output: IO[bytes]) -> None:
    try:
        with urlopen(url, timeout=60) as response:
            shutil.copyfileobj(response, output)
    except OSError as error:
        raise InstallError(f"cannot download {url}: {error}") from error
    output.seek(0)


def _published_checksum(release: Release) -> str:
    with tempfile.TemporaryFile() as listing:
        _fetch(release.checksums, listing)
        rows = [line.split() for line in listing.read().decode(errors="replace").splitlines()]
    name = release.url.rpartition("/")[2]
    for row in filter(None, rows):
        if len(row) == 1 or row[1].lstrip("*") == name:
            return row[0]
    raise InstallError(f"{release.checksums} has no checksum for {name}")


def download(release: Release, target: Path) -> None:
    """`target` appears whole or not at all. In an archive, the file of the same name is taken."""
    wanted = _published_checksum(release)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    with tempfile.TemporaryFile() as file:
        _fetch(release.url, file)
        content = file.read()
        if (actual := hashlib.sha256(content).hexdigest()) != wanted:
            raise InstallError(f"{release.url} has the checksum {actual}, not {wanted}")
        if release.url.endswith(".tar.gz"):
            file.seek(0)
            content = _member(file, target.name)
    partial.write_bytes(content)
    partial.chmod(0o755)
    partial.replace(target)


def _member(file: IO[bytes], name: str) -> bytes:
    with tarfile.open(fileobj=file) as archive:
        for member in archive:
            if Path(member.name).name == name and (content := archive.extractfile(member)):
                return content.read()
    raise InstallError(f"the release's archive holds no {name}")
