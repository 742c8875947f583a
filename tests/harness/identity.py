"""Who talks to an API server, as a client for the test and as a kubeconfig for a program."""

import json
import ssl
from pathlib import Path

from .pki import KeyPair
from .view import View


class Identity(View):
    def __init__(self, url: str, authority: Path, proof: str | KeyPair, kubeconfig: Path) -> None:
        """`proof` is a bearer token or a client certificate. Writes the file `kubeconfig`."""
        tls = ssl.create_default_context(cafile=authority)
        if isinstance(proof, KeyPair):
            tls.load_cert_chain(proof.certificate, proof.key)
            user = {"client-certificate": str(proof.certificate), "client-key": str(proof.key)}
        else:
            user = {"token": proof}
        super().__init__(url, tls, user.get("token"))
        server = {"server": url, "certificate-authority": str(authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        self.kubeconfig = kubeconfig
        kubeconfig.write_text(json.dumps(config, indent=2))
