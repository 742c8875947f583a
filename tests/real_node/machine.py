"""A one-node cluster with a real kubelet and containerd, in namespaces that have no route out.

Its root is an unprivileged user of the host, so it can change none of the host's settings.
"""

import contextlib
import ctypes
import http.client
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Identity, Object, tool, wait_equal, wait_until
from harness.cluster import api_server_security
from harness.pki import Authority
from harness.process import Process, Word, clean_env, run

NODE = "real-node"
WITNESS = "localhost/witness:1"
ADDRESS, SERVICE = "192.0.2.2", "198.51.100.1"  # Both are reserved for documentation.
HOST_ID = 2_000_000
UNSHARE = ("unshare", "--user", "--mount", "--net", "--pid", "--uts", "--ipc", "--mount-proc")
PROGRAMS = (
    *("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"),
    *("containerd", "containerd-shim-runc-v2", "ctr", "runc", "bridge", "host-local", "loopback"),
)


def obstacle() -> str:
    """Why this machine cannot run the cluster; empty if it can."""
    if os.geteuid() != 0:
        return "needs root"
    if int(Path("/proc/self/uid_map").read_text().split()[2]) < HOST_ID + 65536:
        return "needs user ids that this container does not have"
    probe = run([*UNSHARE, "--fork", "true"], check=False)
    return f"needs namespaces: {probe.stderr.strip()}" if probe.returncode else ""


@contextlib.contextmanager
def _network_of(pid: int) -> Iterator[None]:
    """Moves this thread there, and with it the threads and processes that it then starts."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as home, open(f"/proc/{pid}/ns/net") as away:
        assert libc.setns(away.fileno(), 0) == 0, os.strerror(ctypes.get_errno())
        try:
            yield
        finally:
            libc.setns(home.fileno(), 0)


class Machine(Identity):
    """Acts as the administrator. Inside `with`, the caller is on the node's network."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="nodemark-machine-"))
        self.shared = self.folder / "shared"  # For pods to write to, as a hostPath.
        self._authority = Authority(self.folder / "pki")
        self._admin = self._authority.issue("/O=system:masters/CN=admin")
        url, authority = f"https://{ADDRESS}", self._authority.certificate
        super().__init__(url, authority, self._admin, self.folder / "admin.conf")
        proof = self._authority.issue(f"/O=system:nodes/CN=system:node:{NODE}")
        Identity(url, authority, proof, self.folder / "kubelet.conf")
        self._serving = self._authority.issue("/CN=kubernetes", f"IP:{ADDRESS},IP:{SERVICE}")
        self.env = clean_env(self.folder, {"KUBECONFIG": self.kubeconfig})
        self._processes: dict[str, Process] = {}
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Machine":
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, self.folder)
            cleanup.callback(self._power_off)
            self._write_files()
            self._make_namespaces()
            cleanup.enter_context(_network_of(self._holder.pid))
            self._boot()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _power_off(self) -> None:
        # The kernel ends all else in the namespaces together with their first process.
        if holder := self._processes.pop("unshare", None):
            holder.kill()
        for process in self._processes.values():
            process.wait()

    def _write_files(self) -> None:
        for name in ("bin", "network", "shared"):
            (self.folder / name).mkdir()
        for program in PROGRAMS:  # The cluster's user may be unable to reach the originals.
            shutil.copy(tool(program), self.folder / "bin")
        addresses = {"type": "host-local", "subnet": "203.0.113.0/24"}
        bridge = {"type": "bridge", "isDefaultGateway": True, "ipam": addresses}
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}
        (self.folder / "network/pods.conflist").write_text(json.dumps(network))
        (self.folder / "kubelet.json").write_text(json.dumps(self._kubelet_settings()))
        audit = {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["RequestReceived"],
        }
        rules = [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]
        (self.folder / "audit.json").write_text(json.dumps({**audit, "rules": rules}))
        (self.folder / "containerd.toml").write_text(f"""
            version = 2
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{WITNESS}"
            disable_apparmor = true
            disable_cgroup = true
            restrict_oom_score_adj = true
            containerd.snapshotter = "native"
            cni.bin_dir = "{self.folder}/bin"
            cni.conf_dir = "{self.folder}/network"
        """)
        run(["chown", "-R", f"{HOST_ID}:{HOST_ID}", self.folder])

    def _kubelet_settings(self) -> Object:
        return {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": str(self._authority.certificate)}},
            "featureGates": {"KubeletInUserNamespace": True},
            # It has no cgroups, firewall or resolver of its own, and the host's disk may be full.
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "failSwapOn": False,
            "makeIPTablesUtilChains": False,
            "resolvConf": "",
            "evictionHard": {"memory.available": "10Mi"},
            "imageGCHighThresholdPercent": 100,
            "volumePluginDir": "/var/lib/plugins",
        }

    def _make_namespaces(self) -> None:
        first = [*UNSHARE, "--kill-child", "bash", "-c", "echo up; sleep infinity & wait"]
        self._holder = Process(first, self.folder / "unshare.log", self.env)
        self._processes["unshare"] = self._holder
        wait_equal(self._holder.output, "up\n")
        for ids in ("uid_map", "gid_map"):
            Path(f"/proc/{self._holder.pid}/{ids}").write_text(f"0 {HOST_ID} 65536")
        # With the address of the `kubernetes` Service on the node, pods need no kube-proxy.
        script = f"""
            hostname {NODE}
            for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 none $folder; done
            ip link set lo up
            for address in {ADDRESS} {SERVICE}; do ip address add $address dev lo; done
        """
        run(self._inside("sh", "-ec", script), self.env)

    def _inside(self, *command: Word) -> list[Word]:
        pid = self._holder.pid
        spaces = ["-U", "-m", "-n", "-u", "-i", f"--pid=/proc/{pid}/ns/pid_for_children"]
        path = f"PATH={self.folder}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        return ["nsenter", "-t", pid, *spaces, "env", "-C", self.folder, path, *command]

    def _spawn(self, program: str, *flags: Word) -> None:
        command = self._inside("sh", "-c", 'echo $$ >"$0.pid"; exec "$0" "$@"', program, *flags)
        self._processes[program] = Process(command, self.folder / f"{program}.log", self.env)

    def _boot(self) -> None:
        self._spawn("etcd", "--data-dir=/var/lib/etcd", "--unsafe-no-fsync")
        self._spawn("containerd", "--config=containerd.toml")
        self._spawn(
            "kube-apiserver",
            *("--etcd-servers=http://127.0.0.1:2379", "--secure-port=443"),
            *(f"--advertise-address={ADDRESS}", f"--service-cluster-ip-range={SERVICE}/24"),
            *api_server_security(self._authority, self._serving),
            *("--audit-policy-file=audit.json", "--audit-log-path=audit.log"),
            "--enable-aggregator-routing",  # Webhooks are called at their pods' addresses.
            f"--kubelet-client-certificate={self._admin.certificate}",
            f"--kubelet-client-key={self._admin.key}",
            "--kubelet-preferred-address-types=InternalIP",
        )
        wait_until(lambda: self.ctr("version") != "", "containerd")
        self._import_witness()
        wait_until(self._serves, "the API server", 180)
        client = ("--kubeconfig=admin.conf", "--leader-elect=false", "--secure-port=0")
        self._spawn("kube-scheduler", *client)
        self._spawn(
            "kube-controller-manager",
            *client,
            f"--root-ca-file={self._authority.certificate}",
            "--flex-volume-plugin-dir=/var/lib/plugins",
        )
        wait_until(lambda: self.exists("configmaps", "kube-root-ca.crt"), "the controllers", 180)
        self.start_kubelet()
        wait_equal(lambda: self.taints(NODE), set(), 180)

    def _serves(self) -> bool:
        for process in self._processes.values():
            process.require_running()
        with contextlib.suppress(OSError, http.client.HTTPException):
            return self.raw("GET", "/readyz")[0] == 200
        return False

    def _import_witness(self) -> None:
        root, layout = self.folder / "witness", self.folder / "witness-image"
        root.mkdir()
        run(["gcc", "-static", "-o", root / "witness", Path(__file__).with_name("witness.c")])
        name, tag = WITNESS.split(":")
        image = f"--image={layout}:{tag}"
        run(["umoci", "init", f"--layout={layout}"])
        run(["umoci", "new", image])
        run(["umoci", "insert", image, root, "/"])
        run(["umoci", "config", image, "--config.entrypoint=/witness"])
        run(["tar", "-cf", self.folder / "witness.tar", "-C", layout, *os.listdir(layout)])
        self.import_image(self.folder / "witness.tar", f"--base-name={name}")

    def import_image(self, archive: Path, *flags: str) -> None:
        shutil.copyfile(archive, self.folder / "import.tar")
        os.chown(self.folder / "import.tar", HOST_ID, HOST_ID)
        self.ctr("images", "import", "--snapshotter=native", *flags, "import.tar")

    def ctr(self, *args: Word) -> str:
        return run(self._inside("ctr", "--namespace=k8s.io", *args), self.env).stdout

    def start_kubelet(self) -> None:
        settings = ("--config=kubelet.json", "--kubeconfig=kubelet.conf")
        self._spawn("kubelet", *settings, f"--node-ip={ADDRESS}")

    def stop_kubelet(self) -> None:
        run(self._inside("sh", "-c", 'kill "$(cat kubelet.pid)"'), self.env)
        self._processes.pop("kubelet").wait()

    def logs(self) -> str:
        """The last lines of each pod, and of the API server about webhooks."""
        script = "tail -n 30 /var/log/pods/*/*/*.log; grep webhook kube-apiserver.log | tail"
        return run(self._inside("sh", "-c", script), self.env).stdout

    def audit(self) -> list[Object]:
        """Every request that a service account has made."""
        return [json.loads(line) for line in (self.folder / "audit.log").read_text().splitlines()]
