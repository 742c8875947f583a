"""Reaching the API server: kubeconfigs, credentials, proxies, and what is said when it fails."""

import base64
import contextlib
import json
import select
import shutil
import socket
import socketserver
import sys
import threading
from pathlib import Path

import pytest
from harness import Status, rule, wait_until
from harness.pki import Authority
from harness.process import run

EXEC_VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture
def config(cluster, tmp_path):
    """Writes a kubeconfig for the cluster, which has one node. None drops a field."""
    cluster.add_node("reached")

    def write(user=None, name="config", **fields):
        server = {
            "server": cluster.url,
            "certificate-authority": str(cluster.authority.certificate),
            **{key.replace("_", "-"): value for key, value in fields.items()},
        }
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        document = {
            "current-context": "x",
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {k: v for k, v in server.items() if v}}],
            "users": [{"name": "u", "user": user or {"token": cluster.token}}],
        }
        path.write_text(json.dumps(document))
        return path

    return write


def connects(offline, *args, env=None):
    return "reached" in offline.run("explain", "node", "reached", *args, env=env).stdout


def error(offline, kubeconfig):
    return offline.run("nodes", "--kubeconfig", kubeconfig, status=1).stderr


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def plugin(folder: Path, **more):
    """A user whose plugin prints status.json as its status, and records what it was told."""
    script = folder / "login"
    script.write_text(
        f"#!{sys.executable}\n"
        "import json, os, pathlib, sys\n"
        "here, info = pathlib.Path(__file__).parent, json.loads(os.environ['KUBERNETES_EXEC_INFO'])\n"
        "told = {'args': sys.argv[1:], 'region': os.environ.get('REGION'), **info}\n"
        "print(json.dumps(told), file=(here / 'runs').open('a'), flush=True)\n"
        "print(json.dumps(info | {'status': json.loads((here / 'status.json').read_text())}))\n"
    )
    script.chmod(0o755)
    spec = {"apiVersion": EXEC_VERSION, "command": "./login", "interactiveMode": "Never"}
    return {"exec": spec | more}


def test_merges_files_and_resolves_paths_beside_each(cluster, config, offline, tmp_path):
    second = config({"token": "overridden"}, "b/config", certificate_authority="ca.crt")
    (tmp_path / "b/ca.crt").write_bytes(cluster.authority.certificate.read_bytes())
    (tmp_path / "a").mkdir()
    (tmp_path / "a/token").write_text(f"{cluster.token}\n")
    (tmp_path / "a/config").write_text("users:\n- name: u\n  user:\n    tokenFile: token\n")
    assert connects(offline, env={"KUBECONFIG": f"missing:a/config:{second}"})
    config(name=".kube/config")
    assert connects(offline)
    assert 'no context "y"' in offline.run("nodes", "--context", "y", status=1).stderr


def test_client_certificates_in_files_in_place_and_from_a_plugin(
    cluster, config, offline, tmp_path
):
    pair = cluster.authority.issue("/O=system:masters/CN=someone")
    status = {
        "clientCertificateData": pair.certificate.read_text(),
        "clientKeyData": pair.key.read_text(),
    }
    (tmp_path / "status.json").write_text(json.dumps(status))
    for user in (
        {"client-certificate": str(pair.certificate), "client-key": str(pair.key)},
        {
            "client-certificate-data": encoded(pair.certificate),
            "client-key-data": encoded(pair.key),
        },
        plugin(tmp_path),
    ):
        assert connects(offline, "--kubeconfig", config(user))


def test_a_plugin_runs_once_with_its_arguments_and_the_cluster(cluster, config, offline, tmp_path):
    (tmp_path / "status.json").write_text(json.dumps({"token": cluster.token}))
    region = [{"name": "REGION", "value": "north"}]
    user = plugin(tmp_path, args=["a b"], env=region, provideClusterInfo=True)
    assert connects(offline, "--kubeconfig", config(user), env={"REGION": "south"})
    told = json.loads((tmp_path / "runs").read_text())
    assert (told["args"], told["region"]) == (["a b"], "north")
    assert told["spec"]["cluster"]["server"] == cluster.url


@pytest.mark.parametrize("source", ["tokenFile", "exec", "certificate"])
def test_a_controller_follows_rotated_credentials(source, cluster, config, offline, tmp_path):
    """The first credentials are refused with 401; only those put in their place can succeed."""
    stranger = Authority(tmp_path / "other").issue("/O=system:masters/CN=someone")

    def install(token, pair):
        (tmp_path / "token").write_text(token)
        (tmp_path / "status.json").write_text(json.dumps({"token": token}))
        (tmp_path / "crt").write_bytes(pair.certificate.read_bytes())
        (tmp_path / "key").write_bytes(pair.key.read_bytes())

    install("an-expired-secret-token", stranger)
    user = {
        "tokenFile": {"tokenFile": "token"},
        "exec": plugin(tmp_path),
        "certificate": {"client-certificate": "crt", "client-key": "key"},
    }[source]
    controller = offline.controller("--kubeconfig", config(user), ready=False)
    wait_until(lambda: "does not accept the credentials" in controller.output())
    assert not controller.ready()
    install(cluster.token, cluster.authority.issue("/O=system:masters/CN=someone"))
    cluster.apply(rule("r", set={"labels": {"marked": "yes"}}))
    wait_until(lambda: "marked" in cluster.labels("reached"))
    assert "secret-token" not in controller.output()
    assert cluster.token not in controller.output()


def test_the_server_is_always_verified(cluster, config, offline, tmp_path):
    def refused(**fields):
        return error(offline, config(**fields))

    other = str(Authority(tmp_path / "other").certificate)
    assert "certificate is not trusted" in refused(certificate_authority=other)
    assert "check the certificate-authority" in refused(certificate_authority=None)
    assert 'not for the name "wrong.test"' in refused(tls_server_name="wrong.test")
    assert "always verifies" in refused(certificate_authority=None, insecure_skip_tls_verify=True)
    assert connects(offline, "--kubeconfig", config(tls_server_name="localhost"))
    system = {"SSL_CERT_FILE": cluster.authority.certificate}
    assert connects(offline, "--kubeconfig", config(certificate_authority=None), env=system)


def test_needs_no_openssl_configuration_and_resolves_names(cluster, config, offline, tmp_path):
    broken = tmp_path / "openssl.cnf"
    broken.write_text("openssl_conf = a\n[a]\nproviders = b\n[b]\nnull = c\n[c]\nactivate = 1\n")
    by_name = config(server=cluster.url.replace("127.0.0.1", "localhost"))
    assert connects(offline, "--kubeconfig", by_name, env={"OPENSSL_CONF": broken})


def test_runs_as_a_pod_in_an_empty_image(cluster, offline, tmp_path):
    root = tmp_path / "image"
    account = "var/run/secrets/kubernetes.io/serviceaccount"
    files = {
        "etc/hosts": "127.0.0.1 localhost\n",
        "etc/nsswitch.conf": "hosts: missing [UNAVAIL=return] files\n",
        f"{account}/token": cluster.token,
        f"{account}/ca.crt": cluster.authority.certificate.read_text(),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    shutil.copy(offline.binary, root / "nodemark")
    if b"ld-linux" in offline.binary.read_bytes()[:4096]:
        pytest.skip("a sanitizer's build is not static")
    if run(["unshare", "--map-root-user", "true"], check=False).returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    cluster.add_node("reached")
    port = cluster.url.rpartition(":")[2]
    env = offline.env({"KUBERNETES_SERVICE_HOST": "localhost", "KUBERNETES_SERVICE_PORT": port})
    inside = ["unshare", "--map-root-user", "--root", root, "/nodemark"]
    assert "reached" in run([*inside, "explain", "node", "reached"], env).stdout


def test_keeps_the_servers_path_prefix(config, offline, proxy):
    proxy.on("GET", "^/k8s/clusters/c-1/api", Status(418, {}, b"seen under the prefix"))
    kubeconfig = config(server=f"{proxy.url}/k8s/clusters/c-1/")
    assert "418: seen under the prefix" in error(offline, kubeconfig)


def test_waits_out_an_overloaded_server(config, offline, proxy):
    busy = Status(429, {"Retry-After": "1", "Content-Type": "text/plain"}, b"Too many requests")
    fault = proxy.on("GET", "/nodes", busy, times=1)
    assert connects(offline, "--kubeconfig", config(server=proxy.url))
    assert fault.hits == 1


@contextlib.contextmanager
def tunnel(scheme, cluster):
    """A proxy that notes whom it was asked for, and connects to the API server whoever that is."""
    asked = []

    def handshake(client):
        if scheme != "socks5":
            asked.append(client.recv(4096).split()[1].decode())
            return client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        client.recv(16)
        client.sendall(b"\5\0")
        request = client.recv(512)
        asked.append(f"{request[5:-2].decode()}:{int.from_bytes(request[-2:], 'big')}")
        return client.sendall(b"\5\0\0\1" + bytes(6))

    def relay(client, *_):
        port = int(cluster.url.rpartition(":")[2])
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
            if scheme == "https":
                client = cluster.serving.server_context().wrap_socket(client, server_side=True)
            handshake(client)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                (server if source is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"{scheme}://127.0.0.1:{listener.server_address[1]}", asked
        finally:
            listener.shutdown()


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_goes_through_a_proxy(scheme, cluster, config, offline):
    far = {"server": "https://api.test:6443", "tls_server_name": "localhost"}
    with tunnel(scheme, cluster) as (url, asked):
        assert connects(offline, "--kubeconfig", config(), env={"HTTPS_PROXY": url})
        assert not asked, "loopback is never proxied by the environment"
        assert connects(offline, "--kubeconfig", config(**far), env={"HTTPS_PROXY": url})
        assert connects(
            offline, "--kubeconfig", config(**far, proxy_url=url), env={"NO_PROXY": "*"}
        )
        assert set(asked) == {"api.test:6443"}


def test_each_failure_says_what_to_fix(cluster, config, offline, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        unreachable = error(offline, config(server=f"https://{address}"))
        no_proxy = error(offline, config(proxy_url=f"http://me:hunter2@{address}"))
    assert f"{address}: connection refused; check that the API server is up" in unreachable
    assert f"proxy {address}" in no_proxy
    assert "hunter2" not in no_proxy

    forbidden = error(offline, cluster.as_service_account("nobody").kubeconfig)
    assert 'cannot list resource "nodes"' in forbidden
    assert "RBAC" in forbidden
    assert "RBAC" in error(offline, config({"token": cluster.token, "as": "nobody"}))
    assert "log in again" in error(offline, config({"token": "wrong"}))
    missing = plugin(tmp_path, command="no-such-plugin", installHint="Install it with apt.")
    assert "Install it with apt." in error(offline, config(missing))
    assert "hunter2" not in error(offline, config({"token": "hunter2\r\nX: y"}))

    assert "give --kubeconfig" in offline.run("nodes", status=1).stderr
    broken = error(offline, offline.file('users:\n- user: {token: "hunter2', name="broken"))
    assert "broken: line " in broken
    assert "hunter2" not in broken
