"""A throw-away certificate authority."""

import itertools
import ssl
from dataclasses import dataclass
from pathlib import Path

from .process import Word, run


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context


class Authority:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._serial = folder, itertools.count()
        self._own = self._make("/CN=test authority")
        self.certificate = self._own.certificate

    def _make(self, subject: str, *options: Word) -> KeyPair:
        stem = self._folder / str(next(self._serial))
        pair = KeyPair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
        curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files: list[Word] = ["-keyout", pair.key, "-out", pair.certificate]
        run(["openssl", "req", "-x509", "-days", 30, "-subj", subject, *curve, *files, *options])
        return pair

    def issue(self, subject: str, names: str = "IP:127.0.0.1,DNS:localhost") -> KeyPair:
        """A certificate for a server of these names, or for a client such as "/O=group/CN=user"."""
        signer: list[Word] = ["-CA", self._own.certificate, "-CAkey", self._own.key]
        leaf = ["-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={names}"]
        return self._make(subject, *signer, *leaf)
