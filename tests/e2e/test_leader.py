"""`controller --leader-elect`: one replica writes at a time, and another takes over."""

import pytest
from harness import Stall, Status, rule, stays, wait_equal, wait_until


def leads(controller):
    return controller.metric("nodemark_leader") == 1


def marked(cluster, node):
    return "team" in cluster.labels(node)


@pytest.fixture
def replicas(cluster, nodemark, proxy):
    """The leader, which talks through the proxy, and a follower."""
    cluster.apply(rule("team", set={"labels": {"team": "ml"}}))
    leader = nodemark.controller("--leader-elect", "--kubeconfig", proxy.kubeconfig)
    wait_until(lambda: leads(leader))
    follower = nodemark.controller("--leader-elect")
    cluster.add_node("first")
    wait_until(lambda: leader.logs(node="first"))
    assert not leads(follower) and not follower.logs(node="first")
    return leader, follower


def test_sigterm_frees_the_lease_for_the_follower(cluster, replicas):
    leader, follower = replicas
    leases = cluster.watch("leases", fieldSelector="metadata.name=nodemark")
    assert leader.stop() == 0
    wait_until(lambda: any(not e.object["spec"].get("holderIdentity") for e in leases.events))
    cluster.add_node("second")
    wait_until(lambda: marked(cluster, "second") and leads(follower))
    assert cluster.get("leases", "nodemark")["spec"]["leaseTransitions"] == 1


def test_the_follower_takes_over_once_a_killed_leaders_term_is_over(cluster, replicas):
    leader, follower = replicas
    leader.kill()
    cluster.add_node("second")
    stays(lambda: not marked(cluster, "second"))
    assert cluster.get("leases", "nodemark")["spec"]["leaseDurationSeconds"] == 15
    cluster.patch("leases", "nodemark", {"spec": {"leaseDurationSeconds": 1}})  # Saves the wait.
    wait_until(lambda: marked(cluster, "second") and leads(follower))


def test_a_leader_that_cannot_renew_stops_before_the_follower_starts(cluster, replicas, proxy):
    leader, follower = replicas
    proxy.on(".*", "/leases", Stall())
    wait_until(lambda: leads(follower))
    assert not leads(leader)
    assert "Lease" in leader.get("/readyz")[1]
    cluster.add_node("second")
    wait_until(lambda: marked(cluster, "second"))
    assert not proxy.requests("PATCH", "/nodes/second")

    proxy.clear()
    follower.stop()
    cluster.add_node("third")
    wait_until(lambda: marked(cluster, "third") and leads(leader))


def test_a_new_leader_does_not_act_on_rules_from_a_dead_watch(cluster, nodemark, proxy):
    cluster.add_node("n1")
    cluster.apply(rule("team", set={"labels": {"team": "old"}}))
    leader = nodemark.controller("--leader-elect")
    cluster.wait_rule("team")
    follower = nodemark.controller("--leader-elect", "--kubeconfig", proxy.kubeconfig)
    wait_until(lambda: proxy.silence_watches("/noderules$"))
    cluster.apply(rule("team", set={"labels": {"team": "new"}}))
    cluster.wait_rule("team")
    wait_until(lambda: follower.metric("nodemark_watch_silence_seconds", resource="noderules") > 1)
    leader.stop()
    wait_until(lambda: leads(follower))
    cluster.add_node("n2")
    wait_until(lambda: marked(cluster, "n2"))
    assert [cluster.labels(name)["team"] for name in ("n1", "n2")] == ["new", "new"]


def test_renewals_go_on_while_other_requests_are_told_to_wait(cluster, replicas, proxy):
    leader, _ = replicas
    busy = proxy.on("PATCH", "/nodes/", Status(429, {"Retry-After": "30"}))
    cluster.add_node("second")
    wait_until(lambda: busy.hits)
    renewals = len(proxy.requests("PUT", "/leases/"))
    wait_until(lambda: len(proxy.requests("PUT", "/leases/")) > renewals, timeout=25)
    assert leads(leader)


def test_a_deleted_lease_is_made_again_by_its_holder(cluster, replicas):
    holder = cluster.get("leases", "nodemark")["spec"]["holderIdentity"]
    cluster.delete("leases", "nodemark")
    wait_equal(lambda: cluster.get("leases", "nodemark")["spec"]["holderIdentity"], holder)
