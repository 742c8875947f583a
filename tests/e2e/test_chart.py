"""The chart and the plain manifests on a real control plane. tests/real_node runs their pods."""

import shutil

import pytest
import yaml
from harness import ROOT, rule, taint, wait_equal, wait_until
from harness.chart import CHART, Helm
from harness.objects import manifest
from harness.process import clean_env

NAMESPACE = "marks"
CRD = ("customresourcedefinitions", "noderules.nodemark.io")
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def drop_crd(cluster):
    if cluster.exists(*CRD):
        cluster.delete(*CRD)
    wait_until(lambda: not cluster.exists(*CRD))


@pytest.fixture
def helm(cluster):
    """For a cluster that has never seen nodemark, and a namespace of the restricted profile."""
    drop_crd(cluster)
    namespace = manifest("v1", "Namespace", NAMESPACE)
    namespace["metadata"]["labels"] = RESTRICTED
    cluster.apply(namespace)
    client = Helm(cluster.env, NAMESPACE)
    yield client
    client.uninstall()
    drop_crd(cluster)


@pytest.mark.parametrize(
    "setting, name",
    [
        ("controler.replicas=1", "controler"),
        ("controller.replicas=two", "replicas"),
        ("controller.resources.limits.memory=1GB", "memory"),
        ("controller.tolerations[0].effect=Never", "effect"),
        ("controller.queue.url=my-queue", "url"),
        ("controller.queue.roleArn=arn:aws:iam::123456789012:role/x", "controller.queue.roleArn"),
        ("image.pullPolicy=Sometimes", "pullPolicy"),
        ("webhook.port=8080", "webhook.port"),
        ("agent.enabled=true", "agent.cloud"),
        ("agent.cloud=aws", "agent.enabled"),
        ("agent.enabled=true,agent.cloud=amazon", "cloud"),
        ("agent.enabled=true,agent.labeltainter.CUSTOM_TAINT=a", "CUSTOM_TAINT"),
        ("notices.taintEffect=NoExec", "taintEffect"),
        ("notices.actions.Spot={drain}", "Spot"),
        ("notices.actions.Rebalance={cordn}", "Rebalance"),
    ],
)
def test_a_wrong_value_fails_by_name(tmp_path, setting, name):
    offline = Helm(clean_env(tmp_path), NAMESPACE)
    done = offline.run("template", "nodemark", CHART, "--set", setting, check=False)
    assert done.returncode == 1
    assert name in done.stderr.partition("Error:")[2]


def test_the_chart_has_the_programs_version(offline):
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == offline.run("--version").stdout.split()[-1]


def replicas(cluster):
    """The controller's pods that are bound and not terminating, by node."""
    pods = cluster.items("pods", NAMESPACE, labelSelector="app.kubernetes.io/component=controller")
    live = (p for p in pods if "nodeName" in p["spec"] and "deletionTimestamp" not in p["metadata"])
    return {pod["spec"]["nodeName"]: pod["metadata"]["name"] for pod in live}


def test_replicas_start_behind_gates_and_leave_drained_and_dead_nodes(cluster, kubelet, helm):
    nodes = {"n1", "n2", "n3"}
    for name in nodes:
        cluster.add_node(name, taints=["example.com/any-gate:NoSchedule"])
    cluster.start_scheduler()
    cluster.start_controllers()
    helm.deploy({})
    wait_equal(lambda: len(replicas(cluster)), 2)
    budget = ("poddisruptionbudgets", "nodemark", NAMESPACE)
    wait_equal(lambda: cluster.get(*budget)["status"]["disruptionsAllowed"], 1)

    drained, pod = replicas(cluster).popitem()
    kubelet.stop_seconds[pod] = 30
    cluster.patch("nodes", drained, {"spec": {"unschedulable": True}})
    eviction = manifest("policy/v1", "Eviction", pod)
    cluster.call("POST", cluster.path("pods", f"{pod}/eviction", NAMESPACE), eviction)
    wait_equal(lambda: set(replicas(cluster)), nodes - {drained})
    kubelet.stop_seconds.clear()
    cluster.patch("nodes", drained, {"spec": {"unschedulable": False}})
    wait_equal(lambda: cluster.pods_on(drained), set())

    dead = next(iter(replicas(cluster)))
    cluster.taint(dead, "node.kubernetes.io/unreachable:NoSchedule")
    cluster.taint(dead, "node.kubernetes.io/unreachable:NoExecute")
    wait_equal(lambda: set(replicas(cluster)), nodes - {dead})


def test_upgrade_updates_the_crd_and_uninstall_leaves_rules_and_marks(
    cluster, nodemark, helm, tmp_path
):
    def fields():
        schema = cluster.get(*CRD)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        return schema["properties"]["spec"]["properties"]

    older = shutil.copytree(CHART, tmp_path / "older")
    file = older / "files/crds/noderules.yaml"
    file.write_text(file.read_text().replace(" priority:", " importance:"))
    helm.deploy({}, chart=older)
    assert "priority" not in fields()
    assert "nodemark release --all" in helm.deploy({})
    assert "priority" in fields() and "importance" not in fields()

    cluster.add_node("n1")
    wait_until(lambda: cluster.apply(rule("r", set={"taints": [taint("a=b:NoSchedule")]})))
    controller = nodemark.controller()
    cluster.wait_rule("r")
    controller.stop()
    helm.uninstall()
    assert not cluster.items("deployments") and not cluster.items("mutatingwebhookconfigurations")
    assert cluster.names("noderules") == {"r"} and cluster.taints("n1") == {"a=b:NoSchedule"}

    helm.deploy({})  # A new installation takes the CRD over.
    assert cluster.names("noderules") == {"r"}


def test_the_plain_manifests_install(cluster, kubelet):
    cluster.add_node("n1")
    cluster.start_scheduler()
    cluster.start_controllers()
    cluster.kubectl("apply", "-k", ROOT / "deploy/manifests")
    wait_equal(
        lambda: cluster.get("deployments", "nodemark", "nodemark")["status"]["readyReplicas"], 2
    )
    cluster.delete("services", "nodemark-webhook", "nodemark")
    cluster.delete("priorityclasses", "nodemark")
    drop_crd(cluster)
