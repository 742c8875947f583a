"""The harness's own promises: other tests would pass for the wrong reason if these broke."""

import http.client
import json
import signal
import sys
from pathlib import Path

import pytest
from harness import (
    ROOT,
    ApiError,
    Cut,
    Expire,
    LoseReply,
    Nodemark,
    Status,
    Watch,
    budget,
    deployment,
    node,
    stays,
    wait_equal,
    wait_until,
)
from harness.process import Process, clean_env


def test_workloads_run_and_their_deletions_are_recorded(cluster, kubelet):
    cluster.add_node("n1")
    cluster.start_scheduler()
    cluster.start_controllers()
    cluster.create(deployment("web", 1, terminationGracePeriodSeconds=7))
    wait_until(lambda: cluster.get("deployments", "web")["status"]["readyReplicas"])
    cluster.add_budget(budget("web", {"app": "web"}, minAvailable=1))
    (name,) = cluster.pods_on("n1")
    assert "1/1" in cluster.kubectl("get", "pod", name).stdout

    kubelet.pause()
    cluster.taint("n1", "gone:NoExecute")
    wait_equal(kubelet.deleted, [name])
    stays(lambda: cluster.pods_on("n1") == {name}, 0.3)
    kubelet.resume()
    wait_equal(lambda: cluster.pods_on("n1"), set())
    assert (kubelet.deletions[0].grace, kubelet.deletions[0].reason) == (
        7,
        "DeletionByTaintManager",
    )

    cluster.reset()
    assert not any(cluster.items(kind) for kind in ("nodes", "pods", "deployments"))


def test_identities_have_only_their_own_rights(cluster):
    cluster.as_kubelet("n1").create(node("n1"))
    reader = cluster.as_service_account(
        "reader", [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]
    )
    assert reader.labels("n1")["kubernetes.io/hostname"] == "n1"
    for stranger in (reader, cluster.as_kubelet("n2")):
        with pytest.raises(ApiError, match="403"):
            stranger.label("n1", {"a": "b"})


def test_writes_are_counted_and_recorded(cluster):
    (name,) = cluster.add_fleet(1)
    assert 8000 < len(json.dumps(cluster.node(name), separators=(",", ":"))) < 10000
    before, watch = cluster.requests(), cluster.watch("nodes")
    cluster.label(name, {"a": "b"})
    cluster.heartbeat([name], seconds_ago=60)
    wait_equal(lambda: [event.type for event in watch.events], ["LISTED", "MODIFIED", "MODIFIED"])
    assert cluster.requests() == before + 1


def test_the_proxy_injects_faults_and_streams_watches(cluster, proxy):
    client = cluster.identity(cluster.token, proxy.url)
    cluster.add_node("n1")
    proxy.on("GET", "/nodes/n1", Status(429), times=1)
    proxy.on("GET", "/nodes/n1", Cut(after_bytes=10), times=1)
    proxy.on("PATCH", "/nodes/n1", LoseReply(), times=1)
    with pytest.raises(ApiError, match="429"):
        client.node("n1")
    with pytest.raises(http.client.IncompleteRead):
        client.node("n1")
    with pytest.raises(OSError):
        client.label("n1", {"landed": "yes"})
    assert client.labels("n1")["landed"] == "yes"

    watch = Watch(client, "nodes")
    cluster.label("n1", {"seen": "yes"})
    wait_equal(lambda: len(watch.events), 2)
    proxy.on("WATCH", "/nodes", Expire(), times=1)
    proxy.cut_watches()
    wait_equal(lambda: [event.type for event in watch.events], ["LISTED", "MODIFIED", "LISTED"])
    watch.stop()


def test_a_crash_fails_and_the_callers_credentials_stay_out(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "production")
    with Nodemark(tmp_path, binary=Path("/bin/sh")) as shell:
        assert shell.run("-c", "echo $AWS_PROFILE$AWS_EC2_METADATA_DISABLED").stdout == "true\n"
        with pytest.raises(AssertionError, match="SIGSEGV"):
            shell.run("-c", "kill -SEGV $$", status=None)
        assert shell.command(["agent"])[-1].startswith("http://127.0.0.1:")


def test_children_die_with_the_harness(tmp_path):
    script = (
        "import os, pathlib, time; from harness.process import Process;"
        "child = Process(['sleep', 600], pathlib.Path('child.log').absolute(), os.environ);"
        "print(child.pid, flush=True); time.sleep(600)"
    )
    env = clean_env(tmp_path, {"PYTHONPATH": ROOT / "tests"})
    parent = Process([sys.executable, "-c", script], tmp_path / "parent.log", env)
    command_line = Path(f"/proc/{wait_until(parent.output).strip()}/cmdline")
    wait_until(lambda: command_line.read_text().startswith("sleep"))
    parent.signal(signal.SIGKILL)
    wait_until(lambda: not command_line.exists() or not command_line.read_text())
