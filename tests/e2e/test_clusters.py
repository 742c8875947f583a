"""The chart on the clusters that people have, imitated on a real API server and scheduler."""

import json
import shutil

import pytest
from chart_helpers import NAMESPACE, helm_fixture, replicas  # noqa: F401
from harness import ROOT, rule, stays, wait_equal, wait_until
from harness.chart import CHART, Helm
from harness.objects import manifest, node
from harness.process import clean_env

AGENT = {"agent": {"enabled": True, "cloud": "aws", "hostNetwork": False}}
FILES = sorted(str(f.relative_to(CHART)) for f in (CHART / "files").rglob("*") if f.is_file())
FARGATE = "eks.amazonaws.com/compute-type"
FOREIGN = {
    "fargate": {FARGATE: "fargate"},
    "virtual": {"type": "virtual-kubelet"},
    "windows": {"kubernetes.io/os": "windows"},
    "arm": {"kubernetes.io/arch": "arm64"},
}
DISRUPTED = "karpenter.sh/disrupted:NoSchedule"


def test_the_chart_holds_current_copies_and_no_links():
    assert not [path for path in (ROOT / "deploy").rglob("*") if path.is_symlink()]
    for folder in ("crds", "policies"):
        originals, copies = (
            {file.name: file.read_text() for file in (parent / folder).iterdir()}
            for parent in (ROOT / "deploy", CHART / "files")
        )
        assert copies == originals, "run `make manifests`"


@pytest.mark.parametrize("file", FILES)
def test_a_missing_file_fails_by_name(tmp_path, file):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    (chart / file).unlink()
    values = AGENT | {"crds": {"nodeLabeler": True, "labeler": True}}
    values["monitoring"] = {"alerts": {"enabled": True}, "dashboard": {"enabled": True}}
    offline = Helm(clean_env(tmp_path), NAMESPACE)
    done = offline.run("template", "nodemark", chart, values=values, check=False)
    assert done.returncode == 1 and f"the chart lacks {file}" in done.stderr


def pods(cluster, component):
    selector = f"app.kubernetes.io/component={component}"
    listed = cluster.items("pods", NAMESPACE, labelSelector=selector)
    return [pod for pod in listed if "deletionTimestamp" not in pod["metadata"]]


def places(cluster, component):
    return sorted(pod["spec"].get("nodeName", "") for pod in pods(cluster, component))


def own_affinity():
    anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    named = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["fargate"]}]}
    terms = {"nodeSelectorTerms": [anywhere, named]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    return {"affinity": affinity, "nodeSelector": {"kubernetes.io/os": None}}


@pytest.mark.parametrize("placement", [{}, own_affinity()], ids=["default", "own affinity"])
def test_no_pod_lands_or_preempts_where_it_cannot_run(cluster, kubelet, fleet, helm, placement):
    fleet(1)
    for name, labels in FOREIGN.items():
        full = node(name, labels, [f"example.com/{name}:NoSchedule"])
        full["status"]["allocatable"]["pods"] = "1"
        cluster.add_node(full)
        cluster.add_pod(f"on-{name}", name)
    values = {"controller": placement, "agent": AGENT["agent"] | placement}
    helm.deploy(values)
    wait_equal(lambda: places(cluster, "controller"), ["n0", "n0"])
    wait_equal(lambda: places(cluster, "agent"), ["n0"])
    assert kubelet.deleted() == []

    cluster.add_node("graviton", FOREIGN["arm"])
    cluster.delete("nodes", "arm")
    helm.deploy(values | {"image": {"architectures": ["amd64", "arm64"]}})
    wait_equal(lambda: places(cluster, "agent"), ["graviton", "n0"])


def test_no_pod_is_preempted_while_there_is_room(cluster, kubelet, fleet, helm):
    roomy, full = fleet(2)
    cpu = cluster.node(full)["status"]["allocatable"]["cpu"]
    container = {"name": "db", "image": "db", "resources": {"requests": {"cpu": cpu}}}
    cluster.add_pod("db", full, containers=[container])
    helm.deploy(AGENT)
    wait_equal(lambda: places(cluster, "controller"), [roomy, roomy])
    wait_equal(lambda: places(cluster, "agent"), [roomy, full])
    assert kubelet.deleted() == []


def test_a_node_selector_may_ask_for_what_is_ruled_out(cluster, kubelet, fleet, helm):
    fleet(1)
    cluster.add_node("arm", FOREIGN["arm"])
    helm.deploy({"controller": {"nodeSelector": FOREIGN["arm"]}})
    wait_equal(lambda: places(cluster, "controller"), ["arm", "arm"])


def evict(cluster, pod):
    path = cluster.path("pods", f"{pod}/eviction", NAMESPACE)
    return cluster.raw("POST", path, manifest("policy/v1", "Eviction", pod))[0]


def one_replica_outlasts_both_nodes(cluster, kubelet, close):
    """Closes the replicas' nodes with `close`, and evicts as any drain does."""
    budget = ("poddisruptionbudgets", "nodemark", NAMESPACE)
    wait_equal(lambda: cluster.get(*budget)["status"]["disruptionsAllowed"], 1)
    before = replicas(cluster)
    first, second = before.values()
    for name in before:
        close(name)
    kubelet.pause()
    assert evict(cluster, first) == 201
    wait_until(lambda: set(replicas(cluster)) - set(before))
    stays(lambda: evict(cluster, second) == 429, 1)
    kubelet.resume()
    wait_equal(lambda: evict(cluster, second), 201)
    return set(before)


def test_a_drain_of_both_nodes_leaves_one_replica_up(cluster, kubelet, fleet, helm):
    fleet(3)
    helm.deploy({})
    cordon = {"spec": {"unschedulable": True}}
    one_replica_outlasts_both_nodes(cluster, kubelet, lambda n: cluster.patch("nodes", n, cordon))


@pytest.fixture
def karpenter(cluster):
    """A NodePool, and four of its nodes behind its startup taint."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": "karpenter.sh", "scope": "Cluster"}
    spec["names"] = {"kind": "NodePool", "plural": "nodepools"}
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    name = "nodepools.karpenter.sh"
    cluster.create(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec))
    template = {"spec": {"startupTaints": [{"key": "example.com/cni", "effect": "NoSchedule"}]}}
    pool = manifest("karpenter.sh/v1", "NodePool", "general", spec={"template": template})
    wait_until(lambda: cluster.create(pool))
    for i in range(4):
        labels = {"karpenter.sh/nodepool": "general"}
        cluster.add_node(f"k{i}", labels, ["example.com/cni:NoSchedule"])
    yield
    cluster.delete("customresourcedefinitions", name)
    wait_until(lambda: not cluster.exists("customresourcedefinitions", name))


def tolerated(cluster):
    """The keys of the NoSchedule taints that the controller tolerates; "" is every key."""
    spec = cluster.get("deployments", "nodemark", NAMESPACE)["spec"]["template"]["spec"]
    return {t.get("key", "") for t in spec["tolerations"] if t["effect"] == "NoSchedule"}


def test_karpenter_waits_for_replicas_that_start_behind_its_gates(
    cluster, kubelet, fleet, helm, karpenter
):
    helm.deploy({})
    assert tolerated(cluster).isdisjoint({"", "karpenter.sh/disrupted"})
    gone = one_replica_outlasts_both_nodes(cluster, kubelet, lambda n: cluster.taint(n, DISRUPTED))
    wait_equal(lambda: set(replicas(cluster)), cluster.names("nodes") - gone)

    gate = {"taint": {"key": "example.com/gpu"}, "conditions": [{"type": "Gpu", "status": "True"}]}
    cluster.apply(rule("gate", gate=gate))
    cluster.apply(rule("other", set={"labels": {"a": "b"}}))
    helm.deploy({})
    assert {"example.com/cni", "example.com/gpu"} < tolerated(cluster)
    helm.deploy({"controller": {"narrowTolerations": False}})
    assert tolerated(cluster) == {""}
    helm.deploy({"controller": {"tolerations": [{"key": "mine", "effect": "NoSchedule"}]}})
    assert tolerated(cluster) == {"mine"}


def test_replicas_prefer_nodes_that_karpenter_does_not_own(
    cluster, kubelet, fleet, helm, karpenter
):
    names = fleet(2)
    helm.deploy({"controller": {"narrowTolerations": False}})
    wait_equal(lambda: places(cluster, "controller"), names)


def enforce_restricted_v2(cluster):
    """What OpenShift asks beyond the restricted profile: ids from the namespace's own range."""
    contexts = (
        "([object.spec.?securityContext] + object.spec.containers.map(c, c.?securityContext))"
    )
    ids = "[s.?runAsUser, s.?fsGroup].all(id, id.orValue(1000680000) == 1000680000)"
    created = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    spec = {"matchConstraints": {"resourceRules": [created | {"resources": ["pods"]}]}}
    spec["validations"] = [{"expression": f"{contexts}.all(s, {ids})", "message": "out of range"}]
    version, kind = "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"
    cluster.create(manifest(version, kind, "scc", spec=spec))
    binding = {"policyName": "scc", "validationActions": ["Deny"]}
    cluster.create(manifest(version, f"{kind}Binding", "scc", spec=binding))


def attempt(cluster, namespace, **spec):
    """The API server's answer to a pod with this spec."""
    spec["containers"] = [{"name": "app", "image": "app"}]
    path = cluster.path("pods", "", namespace) + "?dryRun=All"
    return cluster.raw("POST", path, manifest("v1", "Pod", "probe", spec=spec))[1].decode()


def test_pods_are_admitted_where_the_namespace_chooses_their_ids(cluster, kubelet, fleet, helm):
    fleet(1)
    enforce_restricted_v2(cluster)
    fixed = {"runAsUser": 65532}
    wait_until(lambda: "out of range" in attempt(cluster, "default", securityContext=fixed))
    helm.deploy(AGENT)
    wait_equal(lambda: places(cluster, "controller") + places(cluster, "agent"), ["n0"] * 3)

    own = helm.render({"controller": {"podSecurityContext": fixed}})["Deployment/nodemark"]
    context = own["spec"]["template"]["spec"]["securityContext"]
    assert context["runAsUser"] == 65532 and context["runAsNonRoot"]


@pytest.fixture
def gke(cluster, tmp_path, monkeypatch):
    """An API server that admits the system's priority classes only under a quota."""
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
    version = {"apiVersion": "apiserver.config.k8s.io/v1"}
    quota = version | {"kind": "ResourceQuotaConfiguration"}
    quota["limitedResources"] = [{"resource": "pods", "matchScopes": [scope]}]
    plugins = [{"name": "ResourceQuota", "configuration": quota}]
    file = tmp_path / "admission.json"
    file.write_text(json.dumps(version | {"kind": "AdmissionConfiguration", "plugins": plugins}))
    spawn, flag = cluster._spawn, f"--admission-control-config-file={file}"
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "_spawn", lambda *command: spawn(*command, flag))
        cluster.restart_apiserver()
    yield
    cluster.restart_apiserver()


def test_the_agent_is_critical_even_where_that_needs_a_quota(cluster, gke, kubelet, fleet, helm):
    fleet(1)
    refusal = attempt(cluster, "default", priorityClassName="system-node-critical")
    assert "insufficient quota" in refusal
    helm.deploy(AGENT)
    wait_equal(lambda: places(cluster, "agent"), ["n0"])
    # In a graceful shutdown the kubelet stops pods from this priority up last.
    assert pods(cluster, "agent")[0]["spec"]["priority"] >= 2_000_000_000

    chosen = helm.render(AGENT | {"priorityClassName": "mine"})
    spec = chosen["DaemonSet/nodemark-agent"]["spec"]["template"]["spec"]
    assert spec["priorityClassName"] == "mine" and "ResourceQuota/nodemark-agent" not in chosen


def test_an_agent_deletes_pods_only_on_its_own_node(cluster, helm):
    helm.deploy(AGENT)
    deployed = cluster.get("daemonsets", "nodemark-agent", NAMESPACE)
    for name in ("here", "there"):
        cluster.add_node(name)
        cluster.add_pod(name, name)
    cluster.add_pod("pending", None)
    cluster.add_pod(
        "own", "here", None, NAMESPACE, deployed, **deployed["spec"]["template"]["spec"]
    )
    agent = cluster.as_service_account("nodemark-agent", (), NAMESPACE, "own")
    unbound = cluster.as_service_account("nodemark-agent", (), NAMESPACE)

    def refused(client, pod):
        status, text = client.raw("DELETE", cluster.path("pods", pod) + "?dryRun=All")
        assert status == 200 or b"only on the node that it runs on" in text, text
        return status != 200

    wait_until(lambda: refused(agent, "there"))
    assert refused(agent, "pending") and refused(unbound, "pending") and refused(unbound, "here")
    assert not refused(agent, "here") and not refused(cluster, "there")
