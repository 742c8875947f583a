"""Nothing is done on a view that is in doubt, and urgent work waits for nothing."""

import time

from harness import Hold, Status, budget, pod, rule, stays, wait_equal, wait_until
from harness.metadata import Metadata
from notice_helpers import add_guarded_pod

CONFIRMATION_LASTS = 0.1


def test_nothing_is_evicted_for_a_rule_whose_deletion_was_missed(cluster, nodemark, proxy, kubelet):
    cluster.add_node("n0")
    add_guarded_pod(cluster, "db", "n0")
    controller = nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.apply(rule("r", drain=True))
    cluster.wait_rule("r", "Blocked")
    time.sleep(CONFIRMATION_LASTS)
    assert proxy.silence_watches("/noderules")
    cluster.delete("noderules", "r")
    cluster.delete("poddisruptionbudgets", "db")
    controller.wait_log("rule deleted")
    assert not kubelet.deletions


def test_a_cordons_confirmation_does_not_cover_its_evictions(cluster, nodemark, proxy, kubelet):
    cluster.add_node("n0")
    cluster.add_pod("web", "n0", owner="Job")
    controller = nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cordon = Hold()
    patch = proxy.on("PATCH", "/nodes/n0$", cordon, times=1)
    cluster.apply(rule("r", drain=True))
    wait_until(lambda: patch.hits)
    assert proxy.silence_watches("/noderules")
    cluster.delete("noderules", "r")
    time.sleep(CONFIRMATION_LASTS)
    cordon.release()
    controller.wait_log("rule deleted")
    assert not kubelet.deletions


def test_nothing_is_evicted_from_a_node_whose_change_was_missed(cluster, nodemark, proxy, kubelet):
    cluster.add_node("n0", {"due": "1"})
    add_guarded_pod(cluster, "db", "n0")
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.apply(rule("r", nodes={"matchLabels": {"due": "1"}}, drain=True))
    cluster.wait_rule("r", "Blocked")
    time.sleep(CONFIRMATION_LASTS)
    assert proxy.silence_watches("/nodes")
    cluster.label("n0", {"due": None})
    cluster.delete("poddisruptionbudgets", "db")
    wait_equal(cluster.cordoned_nodes, set())
    assert not kubelet.deletions


def test_one_dead_connection_renews_every_watch(cluster, nodemark, proxy):
    cluster.add_node("n0")
    nodemark.controller("--kubeconfig", proxy.kubeconfig, "--leader-elect")
    cluster.apply(rule("r", set={"labels": {"a": "1"}}))
    cluster.wait_rule("r")
    proxy.forget_connections()
    cluster.apply(rule("r", set={"labels": {"a": "2"}}))
    cluster.add_node("n1")
    wait_equal(lambda: cluster.names("nodes", labelSelector="a=2"), {"n0", "n1"})


def test_a_404_for_a_cached_node_has_everything_read_again(cluster, nodemark, proxy):
    cluster.add_node("n0"), cluster.add_node("gone")
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    wait_until(lambda: proxy.silence_watches("/nodes"))
    cluster.delete("nodes", "gone")
    cluster.apply(rule("r", set={"labels": {"a": "1"}}))
    assert cluster.wait_rule("r")["message"] == "1 node in sync"


def test_a_spot_notice_leaves_a_dead_connection(cluster, nodemark, proxy, kubelet):
    cluster.add_node("n0")
    cluster.add_pod("web", "n0")
    with Metadata() as metadata:
        flags = ("--cloud", "aws", "--metadata-url", metadata.url, "--kubeconfig", proxy.kubeconfig)
        nodemark.agent("n0", *flags, env={"CUSTOM_TAINTS": "a=b:PreferNoSchedule"})
        wait_until(lambda: cluster.taints("n0"))
        proxy.forget_connections()
        metadata.spot()
        wait_until(lambda: "nodemark.io/drained" in cluster.annotations("n0"), timeout=25)
    assert kubelet.deleted() == ["web"]


def test_a_spot_notice_waits_for_no_other_requests_retry_after(cluster, nodemark, proxy):
    cluster.add_node("n0")
    with Metadata() as metadata:
        overloaded = proxy.on("PATCH", "/nodes/n0", Status(429, {"Retry-After": "30"}), times=1)
        flags = ("--cloud", "aws", "--metadata-url", metadata.url, "--kubeconfig", proxy.kubeconfig)
        nodemark.agent("n0", *flags, env={"CUSTOM_TAINTS": "a=b:PreferNoSchedule"})
        wait_until(lambda: overloaded.hits)
        metadata.spot()
        wait_until(lambda: cluster.cordoned("n0"), timeout=25)


def test_a_write_that_must_be_sent_again_is_dropped_with_its_rule(cluster, nodemark, proxy):
    cluster.add_node("n0")
    overloaded = proxy.on("PATCH", "/nodes/n0", Status(429, {"Retry-After": "2"}), times=1)
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.apply(rule("r", cordon=True))
    wait_until(lambda: overloaded.hits)
    cluster.delete("noderules", "r")
    stays(lambda: not cluster.cordoned("n0"), 3)


def test_a_joining_node_waits_for_no_survey_of_pods(cluster, nodemark, proxy):
    cluster.add_node("old")
    survey = proxy.on("GET", "/pods$", Hold())
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    cluster.apply(rule("r", set={"taints": [{"key": "k", "effect": "NoSchedule"}]}))
    wait_until(lambda: survey.hits)
    cluster.add_node("new")
    wait_equal(lambda: cluster.taints("new"), {"k:NoSchedule"})
    assert cluster.taints("old") == set()
    survey.fault.release()
    cluster.wait_rule("r")


def test_a_budget_that_allows_nothing_is_followed_and_not_asked(cluster, nodemark, proxy, kubelet):
    cluster.start_controllers()
    for i in range(3):
        cluster.add_node(f"n{i}")
    cluster.create_all(pod(f"db{i}", f"n{i % 3}", {"app": "db"}, owner="Job") for i in range(30))
    wait_equal(lambda: len(cluster.running("db")), 30)
    cluster.add_budget(budget("db", {"app": "db"}, minAvailable=30))
    nodemark.controller("--kubeconfig", proxy.kubeconfig)
    began = time.monotonic()
    cluster.apply(rule("r", drain=True, disruption={"allowStranding": True}))
    cluster.wait_rule("r", "Blocked")
    stays(lambda: len(proxy.requests("POST", "/eviction")) <= time.monotonic() - began, 3)
    cluster.add_budget(budget("db", {"app": "db"}, minAvailable=28))
    wait_equal(lambda: len(kubelet.deletions), 2)
