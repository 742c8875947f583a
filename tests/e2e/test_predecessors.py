"""labeltainter, kube-node-labeler and node-labeler-operator: their examples, without their bugs."""

import pytest
from harness import Status, rule, stays, taint, wait_equal, wait_until
from harness.objects import manifest
from notice_helpers import add_guarded_pod

AMD64 = [{"matchExpressions": [{"key": "arch", "operator": "In", "values": ["amd64", "arm"]}]}]
MERGE = {
    "labels": {"merged": "true", "kept": "new", "blank": "new"},
    "annotations": {"merged": "true"},
    "taints": [taint("one=1:NoSchedule"), taint("two=2:NoExecute")],
}
OVERWRITE = {
    "labels": {"merged": "false", "overwritten": "true"},
    "annotations": {"merged": "false", "overwritten": "true"},
    "taints": [taint("one=9:PreferNoSchedule")],
}
MERGED_TAINTS = {"one=1:NoSchedule", "two=2:NoExecute"}


def node_labeler(name, namespace="default", **spec):
    version, spec = "kubebuilder.kube.node.labeler.io/v1alpha1", {"nodeSelectorTerms": AMD64} | spec
    return manifest(version, "NodeLabeler", name, namespace, spec=spec)


def labeler(name, **spec):
    spec = {"nodeSelectorTerms": AMD64} | spec
    return manifest("labeler.barpilot.io/v1alpha1", "Labeler", name, spec=spec)


def settle(cluster, body, reason="Synced"):
    """Applies the object, and returns its Ready message once it has this reason."""
    meta = cluster.apply(body)["metadata"]

    def message():
        status = cluster.get(body["kind"], meta["name"], meta.get("namespace"))["status"]
        assert status["observedGeneration"] == meta["generation"]
        assert status["conditions"][0]["reason"] == reason, status
        return status["conditions"][0]["message"]

    return wait_until(message)


def add(cluster, name, labels=None, taints=()):
    cluster.add_node(name, {"arch": "amd64", **(labels or {})}, taints)


def versions(cluster):
    return [item["metadata"]["resourceVersion"] for item in cluster.items("nodes")]


def events_of(cluster, kind):
    return [e["message"] for e in cluster.items("events") if e["involvedObject"]["kind"] == kind]


class TestNodeLabeler:
    def test_merge_with_size_and_patterns(self, cluster, nodemark):
        names = [f"dev-minikube-{i}" for i in range(2, 7)]
        for name in names:
            add(cluster, name, {"kept": "old", "blank": ""}, ["one=old:PreferNoSchedule"])
        add(cluster, "another")
        add(cluster, "a-minikube", {"arch": "s390x"})
        controller = nodemark.controller()
        body = node_labeler("r", size=3, nodeNamePatterns=["[a-z]*minikube"], merge=MERGE)
        settle(cluster, body)

        def marked():
            return cluster.names("nodes", labelSelector="merged=true")

        chosen = marked()
        assert len(chosen) == 3 and chosen < set(names)
        for name in chosen:
            assert cluster.taints(name) == MERGED_TAINTS | {"one=old:PreferNoSchedule"}
            assert (cluster.labels(name)["kept"], cluster.labels(name)["blank"]) == ("old", "")
            assert cluster.annotations(name)["merged"] == "true"

        # Another pass repeats no taint and chooses no other node.
        controller.stop()
        add(cluster, "dev-minikube-1")
        before = versions(cluster)
        nodemark.controller()
        stays(lambda: versions(cluster) == before and marked() == chosen)

    def test_overwrite_changes_only_the_taints_that_are_there(self, cluster, nodemark):
        add(cluster, "tainted", {"merged": "true"}, ["one=1:NoSchedule", "other:NoSchedule"])
        add(cluster, "plain")
        nodemark.controller()
        settle(cluster, node_labeler("r", overwrite=OVERWRITE))
        assert cluster.taints("tainted") == {"one=9:PreferNoSchedule", "other:NoSchedule"}
        assert cluster.taints("plain") == set()
        for name in ("tainted", "plain"):
            assert OVERWRITE["labels"].items() <= cluster.labels(name).items()
            assert OVERWRITE["annotations"].items() <= cluster.annotations(name).items()

    def test_overwrite_beats_merge_on_every_pass(self, cluster, nodemark):
        add(cluster, "n1")
        nodemark.controller()
        settle(cluster, node_labeler("r", merge=MERGE, overwrite=OVERWRITE))
        wanted = {"one=9:PreferNoSchedule", "two=2:NoExecute"}
        assert cluster.taints("n1") == wanted and cluster.annotations("n1")["merged"] == "false"
        cluster.label("n1", {"merged": "drifted"})
        wait_equal(lambda: cluster.labels("n1")["merged"], "false")
        assert cluster.taints("n1") == wanted

    def test_a_failed_write_is_tried_again_and_new_nodes_are_marked(self, cluster, nodemark, proxy):
        add(cluster, "n1")
        failure = proxy.on("PATCH", "/nodes/n1$", Status(500), times=2)
        nodemark.controller("--kubeconfig", proxy.kubeconfig)
        settle(cluster, node_labeler("r", merge=MERGE))
        assert failure.hits == 2 and cluster.taints("n1") == MERGED_TAINTS
        add(cluster, "later")
        wait_equal(lambda: cluster.taints("later"), MERGED_TAINTS)

    def test_only_the_allowed_namespaces_are_obeyed(self, cluster, nodemark):
        add(cluster, "n1")
        cluster.add_namespace("tenant")
        body = node_labeler("r", "tenant", merge=MERGE)
        controller = nodemark.controller()
        assert "--nodelabeler-namespaces" in settle(cluster, body, "Invalid")
        assert cluster.taints("n1") == set()
        assert "--nodelabeler-namespaces" in nodemark.run("plan", "-f", nodemark.file(body)).stdout
        controller.stop()
        nodemark.controller("--nodelabeler-namespaces", "tenant")
        wait_equal(lambda: cluster.taints("n1"), MERGED_TAINTS)


class TestLabeler:
    def test_merge_by_either_term_erases_no_taint(self, cluster, nodemark):
        host = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["minikube"]}
        terms = [
            {"matchExpressions": [host, *AMD64[0]["matchExpressions"]]},
            {"matchExpressions": [{"key": "extra", "operator": "Exists"}]},
        ]
        add(cluster, "minikube", {"kept": "old"}, ["foreign:NoSchedule"])
        add(cluster, "second", {"extra": ""})
        add(cluster, "neither")
        nodemark.controller()
        settle(cluster, labeler("a", nodeSelectorTerms=terms, merge=MERGE))
        settle(
            cluster,
            labeler("b", nodeSelectorTerms=terms, merge={"taints": [taint("b:NoSchedule")]}),
        )
        assert cluster.taints("minikube") == MERGED_TAINTS | {"foreign:NoSchedule", "b:NoSchedule"}
        assert cluster.names("nodes", labelSelector="merged=true") == {"minikube", "second"}
        assert cluster.labels("minikube")["kept"] == "old"
        before = versions(cluster)
        stays(lambda: versions(cluster) == before)

    def test_an_edit_or_a_deletion_ends_it_and_takes_nothing_back(self, cluster, nodemark, proxy):
        add(cluster, "n1")
        nodemark.controller("--kubeconfig", proxy.kubeconfig)
        settle(cluster, labeler("r", merge={"labels": {"old": "1", "same": "1"}}))
        settle(cluster, labeler("r", merge={"labels": {"new": "1", "same": "2"}}))
        assert {"old": "1", "new": "1", "same": "1"}.items() <= cluster.labels("n1").items()
        cluster.label("n1", {"old": None, "new": None})
        wait_until(lambda: "new" in cluster.labels("n1"))
        assert "old" not in cluster.labels("n1")

        cluster.delete("labelers", "r")
        settle(cluster, labeler("witness", merge={"labels": {"witness": "1"}}))
        wait_until(lambda: "Labeler/r" not in cluster.annotations("n1")["nodemark.io/ledger"])
        add(cluster, "later")
        wait_until(lambda: "witness" in cluster.labels("later"))
        assert "new" not in cluster.labels("later") and cluster.labels("n1")["new"] == "1"
        assert len(proxy.requests("WATCH", "/nodes$")) == 1


@pytest.mark.parametrize("make", [node_labeler, labeler])
def test_dry_runs_invalid_terms_and_accidental_fields_are_reported(cluster, nodemark, make):
    add(cluster, "n1")
    before = versions(cluster)
    nodemark.controller()
    assert "1 node" in settle(cluster, make("dry", dryRun=True, merge=MERGE), "DryRun")
    terms = [{"matchExpressions": [{"key": "arch", "operator": "In"}]}, *AMD64]
    message = settle(cluster, make("bad", nodeSelectorTerms=terms, merge=MERGE), "Invalid")
    assert "nodeSelectorTerms[0]" in message and versions(cluster) == before

    accidents = {"finalizers": ["example.com/hold"], "podCIDR": "10.0.0.0/24"}
    body = make("odd", merge={"labels": {"a": "b"}} | accidents)
    settle(cluster, body)
    stored = cluster.node("n1")
    assert stored["metadata"]["labels"]["a"] == "b"
    assert "finalizers" not in stored["metadata"] and "podCIDR" not in stored["spec"]
    wait_until(lambda: any("finalizers" in text for text in events_of(cluster, body["kind"])))


def test_the_brake_names_a_way_ahead_that_an_older_kind_has(cluster, nodemark):
    for name in "abcd":
        add(cluster, name)
    body = labeler("r", merge={"unschedulable": True})
    assert "nodemark convert" in nodemark.run("apply", "-f", nodemark.file(body), status=1).stderr
    nodemark.controller()
    assert "nodemark convert" in settle(cluster, body, "OverLimit")
    assert not any(cluster.cordoned(name) for name in "abcd")


def test_crds_that_arrive_late_are_noticed(cluster, nodemark):
    crds = {"labelers.labeler.barpilot.io", "nodelabelers.kubebuilder.kube.node.labeler.io"}
    for name in crds:
        cluster.delete("customresourcedefinitions", name)
    wait_until(lambda: not crds & cluster.names("customresourcedefinitions"))
    add(cluster, "n1")
    nodemark.controller()
    cluster.apply(rule("r", set={"labels": {"rule": "1"}}))
    cluster.wait_rule("r")
    cluster.install_crds()
    settle(cluster, labeler("r", merge={"labels": {"labeler": "1"}}))
    settle(cluster, node_labeler("r", merge={"labels": {"node-labeler": "1"}}))
    assert {"rule", "labeler", "node-labeler"} <= cluster.labels("n1").keys()


def test_apply_and_convert_give_the_same_marks(cluster, nodemark):
    for name in ("applied", "converted"):
        add(cluster, name, {"kept": "old"}, ["one:NoSchedule"])
    older = {
        name: node_labeler(name, nodeNamePatterns=[name], merge=MERGE, overwrite=OVERWRITE)
        for name in ("applied", "converted")
    }
    nodemark.run("apply", "-f", nodemark.file(older["applied"]))
    converted = nodemark.run("convert", "-f", nodemark.file(older["converted"]))
    assert "spec.overwrite.taints" in converted.stderr
    cluster.kubectl("apply", "-f", "-", stdin=converted.stdout)
    nodemark.controller()
    cluster.wait_rule("converted")
    assert cluster.taints("converted") == cluster.taints("applied") != {"one:NoSchedule"}
    assert {
        k for k, _ in cluster.labels("applied").items() ^ cluster.labels("converted").items()
    } == {"kubernetes.io/hostname"}


class TestLabeltainter:
    SETTINGS = {
        "TAINT_WITH_NOSCHEDULE_KEY": "pool a.b/c",
        "TAINT_WITH_NOEXECUTE_KEY": "",
        "TAINT_WITH_PREFERNOSCHEDULE_KEYVALUE": "tier=web\ntier=batch",
        "CUSTOM_TAINTS": "team=ml:NoSchedule bare:NoSchedule held=new:NoSchedule",
        "DRY_RUN": "false",
    }
    CUSTOM = {"team=ml:NoSchedule", "bare:NoSchedule", "held=old:NoSchedule"}
    ALL = CUSTOM | {"pool=gpu:NoSchedule", "tier=web:PreferNoSchedule"}

    @pytest.fixture
    def env(self, cluster):
        """As its DaemonSet has it, under its own ClusterRole."""
        add(cluster, "n1", {"pool": "gpu", "tier": "web", "axb/c": "1"}, ["held=old:NoSchedule"])
        verbs = ["get", "list", "watch", "patch"]
        role = [{"apiGroups": [""], "resources": ["nodes"], "verbs": verbs}]
        account = cluster.as_service_account("labeltainter", role, "kube-system")
        return self.SETTINGS | {"KUBECONFIG": account.kubeconfig, "KUBERNETES_NODE_NAME": "n1"}

    def test_one_write_has_every_taint_and_a_second_run_has_none(self, cluster, nodemark, env):
        writes = cluster.requests()
        first = nodemark.run("agent", "--once", env=env)
        assert cluster.taints("n1") == self.ALL
        assert len(first.logs(node="n1", kind="taint")) == 4
        assert "a.b/c" in first.stderr and "tier=batch" in first.stderr
        assert nodemark.run("agent", "--once", env=env).logs(kind="taint") == []
        assert cluster.requests() == writes + 1

    def test_follows_late_labels_and_takes_nothing_back(self, cluster, nodemark, env):
        cluster.label("n1", {"pool": None, "tier": None})
        nodemark.agent("n1", env=env)
        wait_equal(lambda: cluster.taints("n1"), self.CUSTOM)
        cluster.label("n1", {"pool": "gpu"})
        wait_until(lambda: "pool=gpu:NoSchedule" in cluster.taints("n1"))
        cluster.label("n1", {"pool": None, "tier": "web"})
        wait_equal(lambda: cluster.taints("n1"), self.ALL)

    def test_dry_runs_and_mistakes_write_nothing(self, cluster, nodemark, env):
        before = versions(cluster)
        for spelling in ("true", "True", "TRUE", "1", "yes"):
            result = nodemark.run("agent", "--once", env=env | {"DRY_RUN": spelling})
            assert "pool:NoSchedule" in result.stderr
        for name, value in [("DRY_RUN", "perhaps"), ("TAINT_WITH_NOEXECUTE_KEY", "*")]:
            assert name in nodemark.run("agent", "--once", env=env | {name: value}, status=1).stderr
        assert versions(cluster) == before

    def test_a_failure_is_not_hidden(self, cluster, nodemark, env):
        nodemark.run("agent", "--once", env=env | {"KUBERNETES_NODE_NAME": "absent"}, status=1)
        nobody = {"KUBECONFIG": cluster.as_service_account("nobody").kubeconfig}
        assert "nodes" in nodemark.run("agent", "--once", env=env | nobody, status=1).stderr

    def test_noexecute_names_the_missing_permission(self, cluster, nodemark, env):
        cluster.add_pod("web", "n1")
        env |= {"TAINT_WITH_NOEXECUTE_KEY": "pool"}
        assert "pods" in nodemark.run("agent", "--once", env=env, status=1).stderr
        assert "pool=gpu:NoExecute" not in cluster.taints("n1")
        nodemark.run("agent", "--once", "--ignore-budgets", env=env)
        assert cluster.taints("n1") == self.ALL | {"pool=gpu:NoExecute"}

    def test_its_manifest_plans_and_converts_to_the_same_taints(self, cluster, nodemark, env):
        file = nodemark.file(
            manifest("v1", "ServiceAccount", "labeltainter", "kube-system"),
            manifest("v1", "ConfigMap", "labeltainter", "kube-system", data=self.SETTINGS),
        )
        assert (
            len(nodemark.run("plan", "-f", file, "-o", "json").json()["nodes"][0]["changes"]) == 4
        )
        cluster.kubectl("apply", "-f", "-", stdin=nodemark.run("convert", "-f", file).stdout)
        nodemark.controller()
        wait_equal(lambda: cluster.taints("n1"), self.ALL)


def test_an_agent_takes_back_only_what_earlier_settings_left(cluster, nodemark):
    cluster.add_node("n1")
    add_guarded_pod(cluster, "db", "n1")
    earlier = nodemark.agent("n1", env={"CUSTOM_TAINTS": "old=1:NoExecute"})
    wait_equal(lambda: cluster.taints("n1"), {"old=1:NoSchedule"})
    earlier.stop()
    nodemark.agent("n1", env={"CUSTOM_TAINTS": "a=1:NoSchedule"})
    wait_equal(lambda: cluster.taints("n1"), {"a=1:NoSchedule"})

    # A second agent's stand-in is not its to lift, even under the name of the earlier one.
    nodemark.agent("n1", env={"CUSTOM_TAINTS": "old=1:NoExecute"})
    wait_equal(lambda: cluster.taints("n1"), {"a=1:NoSchedule", "old=1:NoSchedule"})
    version = cluster.node("n1")["metadata"]["resourceVersion"]
    stays(lambda: cluster.node("n1")["metadata"]["resourceVersion"] == version)
