"""A real etcd and kube-apiserver on loopback; the scheduler and controllers on demand."""

import contextlib
import http.client
import itertools
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import yaml

from . import objects, prometheus
from .api import MERGE, Object
from .identity import Identity
from .pki import Authority, KeyPair
from .process import ROOT, Process, Word, clean_env, free_port, run
from .tools import tool
from .wait import wait_until
from .watch import Watch

CONTROLLERS = ("taint-eviction", "disruption", "replicaset", "deployment", "daemonset")
RBAC = "rbac.authorization.k8s.io"
_ADMISSION = (
    "mutatingwebhookconfigurations",
    "validatingwebhookconfigurations",
    "validatingadmissionpolicybindings",
    "validatingadmissionpolicies",
)
_SWEPT = (
    *("deployments", "replicasets", "daemonsets", "poddisruptionbudgets", "pods", "nodes"),
    *("leases", "events", "secrets", "configmaps", "serviceaccounts"),
)
_ALL_BUT_NODE_WRITES = (
    {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
    {"apiGroups": ["*"], "resources": ["*"], "verbs": ["delete", "deletecollection"]},
    {"apiGroups": ["apps", "batch", "policy", "events.k8s.io"], "resources": ["*"], "verbs": ["*"]},
    {"apiGroups": [""], "resources": ["pods", "pods/status", "events"], "verbs": ["*"]},
    {"apiGroups": [""], "resources": ["namespaces/status", "namespaces/finalize"], "verbs": ["*"]},
)
_NOT_BUILT_IN = "!kubernetes.io/bootstrapping"
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


class Cluster(Identity):
    """Acts as the administrator. Use it in a `with` statement."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="nodemark-cluster-"))
        self.authority = Authority(self.folder / "pki")
        self.serving = self.authority.issue("/CN=kubernetes")
        self._port, self._etcd = free_port(), f"http://127.0.0.1:{free_port()}"
        self._serial = itertools.count()
        self._running: dict[str, Process] = {}
        self._watches: list[Watch] = []
        url, token = f"https://127.0.0.1:{self._port}", secrets.token_hex(16)
        super().__init__(url, self.authority.certificate, token, self.folder / "kubeconfig")
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        self.env = clean_env(self.folder, {"KUBECONFIG": self.kubeconfig})

    def __enter__(self) -> "Cluster":
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            peer = f"http://127.0.0.1:{free_port()}"
            self._spawn(
                "etcd",
                *("--data-dir=etcd", "--unsafe-no-fsync", f"--quota-backend-bytes={8 << 30}"),
                *(f"--listen-client-urls={self._etcd}", f"--advertise-client-urls={self._etcd}"),
                *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
                f"--initial-cluster=default={peer}",
            )
            self.start_apiserver()
            self.install_crds()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_watches()
        for name in reversed(list(self._running)):
            self.stop(name)
        shutil.rmtree(self.folder)

    def _spawn(self, program: str, *flags: Word) -> None:
        log = self.folder / f"{program}.log"
        self._running[program] = Process([tool(program), *flags], log, self.env)

    def stop(self, program: str) -> None:
        if process := self._running.pop(program, None):
            process.kill()

    def start_apiserver(self) -> None:
        if "kube-apiserver" in self._running:
            return
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            *("--bind-address=127.0.0.1", f"--secure-port={self._port}"),
            *("--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            "--service-cluster-ip-range=127.96.0.0/16",
            *api_server_security(self.authority, self.serving),
            "--token-auth-file=tokens.csv",
            "--disable-admission-plugins=ServiceAccount",
        )

        def ready() -> bool:
            for process in self._running.values():
                process.require_running()
            try:
                return self.raw("GET", "/readyz")[0] == 200 and self.exists("namespaces", "default")
            except (OSError, http.client.HTTPException):
                return False

        wait_until(ready, "the API server", 180)

    def stop_apiserver(self) -> None:
        self.stop("kube-apiserver")

    def restart_apiserver(self) -> None:
        self.stop_apiserver()
        self.start_apiserver()

    def _spawn_client(self, program: str, user: Identity, *flags: str) -> None:
        quiet = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=500")
        self.stop(program)
        self._spawn(program, f"--kubeconfig={user.kubeconfig}", *quiet, *flags)

    def start_scheduler(self) -> None:
        """Returns once it has been seen to work."""
        self._spawn_client("kube-scheduler", self)
        self.create(objects.pod("probe", None, {}, "kube-public", nodeSelector={"no": "node"}))
        wait_until(lambda: "conditions" in self.get("pods", "probe", "kube-public")["status"])
        self.delete("pods", "probe", "kube-public")

    def start_controllers(self, *more: str) -> None:
        """Runs CONTROLLERS, and more such as "node-lifecycle". Returns once they work."""
        # In Kubernetes 1.30 taint eviction finds pods only through an index that node-lifecycle
        # makes. So that one always runs, but may not write to nodes unless it was asked for.
        names = ",".join(f"{name}-controller" for name in {*CONTROLLERS, *more, "node-lifecycle"})
        user: Identity = self
        if "node-lifecycle" not in more:
            user = self.as_service_account("controllers", _ALL_BUT_NODE_WRITES, "kube-system")
        plugins = f"--flex-volume-plugin-dir={self.folder}/plugins"
        self._spawn_client("kube-controller-manager", user, f"--controllers={names}", plugins)
        self.add_budget(objects.budget("probe", {"no": "pod"}, "kube-public", minAvailable=0))
        self.delete("poddisruptionbudgets", "probe", "kube-public")

    def install_crds(self) -> list[str]:
        """Creates those of deploy/crds that are missing, and returns the plurals of all."""
        kind = "customresourcedefinitions"
        wait_until(lambda: all("deletionTimestamp" not in c["metadata"] for c in self.items(kind)))
        present, plurals = self.names(kind), []
        for file in sorted((ROOT / "deploy/crds").glob("*.yaml")):
            for crd in yaml.load_all(file.read_text(), yaml.CSafeLoader):
                if crd and crd["kind"] == "CustomResourceDefinition":
                    plurals.append(crd["spec"]["names"]["plural"])
                    if crd["metadata"]["name"] not in present:
                        self.create(crd)
        for plural in plurals:
            self._await_served(plural)
        return plurals

    def _await_served(self, plural: str) -> None:
        wait_until(lambda: self.call("GET", self.path(plural, "", None)), f"the CRD of {plural}")

    def identity(self, proof: str | KeyPair, url: str = "") -> Identity:
        kubeconfig = self.folder / f"kubeconfig-{next(self._serial)}"
        return Identity(url or self.url, self.authority.certificate, proof, kubeconfig)

    def as_kubelet(self, node: str) -> Identity:
        return self.identity(self.authority.issue(f"/O=system:nodes/CN=system:node:{node}"))

    def as_service_account(
        self, name: str, rules: Iterable[Object] = (), namespace: str = "default", pod: str = ""
    ) -> Identity:
        """Grants the RBAC `rules` cluster-wide. `pod` binds the token to a pod of this account."""
        self.add_namespace(namespace)
        self.apply(objects.manifest("v1", "ServiceAccount", name, namespace))
        if granted := list(rules):
            role = f"test-{namespace}-{name}"
            self.apply(objects.manifest(f"{RBAC}/v1", "ClusterRole", role, rules=granted))
            binding = objects.manifest(f"{RBAC}/v1", "ClusterRoleBinding", role)
            binding["roleRef"] = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
            binding["subjects"] = [{"kind": "ServiceAccount", "name": name, "namespace": namespace}]
            self.apply(binding)
        spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": pod}} if pod else {}
        path = self.path("serviceaccounts", f"{name}/token", namespace)
        account = self.identity(self.call("POST", path, {"spec": spec})["status"]["token"])
        review = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"

        def in_force() -> bool:
            status = account.call("POST", review, {"spec": {"namespace": namespace}})["status"]
            return all(wanted in status["resourceRules"] for wanted in granted)

        wait_until(in_force, f"the permissions of {name}")
        return account

    def kubectl(
        self, *args: Word, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        return run([tool("kubectl"), *args], self.env, stdin, check)

    def watch(self, kind: str, **query: str) -> Watch:
        """Records until the next reset."""
        self._watches.append(Watch(self, kind, None, **query))
        return self._watches[-1]

    def requests(
        self, resource: str = "nodes", verb: str = "PATCH|PUT|APPLY", **labels: str
    ) -> int:
        """Requests by anyone since the API server started. Arguments are regular expressions."""
        text = self.raw("GET", "/metrics")[1].decode()
        labels = {"resource": resource, "verb": verb, "subresource": "", **labels}
        return int(prometheus.total(text, "apiserver_request_total", **labels))

    def _stop_watches(self) -> None:
        while self._watches:
            self._watches.pop().stop()

    def _sweep(self, kind: str, selector: str = "") -> bool:
        items = self.items(kind, labelSelector=selector)
        for meta in (item["metadata"] for item in items):
            if meta.get("finalizers"):
                path = self.path(kind, meta["name"], meta.get("namespace"))
                self.raw("PATCH", path, {"metadata": {"finalizers": None}}, {"Content-Type": MERGE})
        for namespace in {item["metadata"].get("namespace") for item in items}:
            path = f"{self.path(kind, '', namespace)}?labelSelector={selector}"
            self.call("DELETE", path, {"gracePeriodSeconds": 0})
        return bool(items)

    def reset(self) -> None:
        """Back to an empty cluster with the CRDs. Namespaces stay, emptied."""
        self._stop_watches()
        self.stop("kube-scheduler")
        self.stop("kube-controller-manager")
        self.start_apiserver()
        swept = {kind for kind in _ADMISSION if self._sweep(kind)}
        if "validatingadmissionpolicybindings" in swept:
            time.sleep(1.5)  # The API server reloads policies once a second, and gives no sign.
        for kind in (*self.install_crds(), *_SWEPT):
            self._sweep(kind)
        for kind in ("clusterrolebindings", "clusterroles", "rolebindings", "roles"):
            self._sweep(kind, _NOT_BUILT_IN)
        for name in self.names("namespaces", labelSelector=_POD_SECURITY):
            self.patch("namespaces", name, {"metadata": {"labels": {_POD_SECURITY: None}}})


def api_server_security(authority: Authority, serving: KeyPair) -> list[str]:
    """Flags for TLS, client certificates, service-account tokens and a production authorizer."""
    return [
        f"--tls-cert-file={serving.certificate}",
        f"--tls-private-key-file={serving.key}",
        f"--client-ca-file={authority.certificate}",
        f"--service-account-key-file={serving.certificate}",
        f"--service-account-signing-key-file={serving.key}",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--authorization-mode=Node,RBAC",
        "--enable-admission-plugins=NodeRestriction",
    ]
