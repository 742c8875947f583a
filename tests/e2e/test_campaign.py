"""A short fault campaign, and the proof that each of its checks can fail."""

import json

import pytest
from campaign.run import Campaign, populated
from harness import objects, pod, wait_until


@pytest.fixture
def churn(cluster):
    with populated(cluster, seed=1) as made:
        yield made


def test_a_short_campaign_breaks_no_invariant(churn, proxy, nodemark):
    campaign = Campaign(churn, proxy, nodemark, seed=1)
    faults = campaign.faults
    campaign.round([faults.kill_leader, faults.add_intruder, faults.restart_apiserver], 60)
    faults.cease()
    proxy.cut_all()  # Spares the wait for stalled and half-open connections to time out.
    campaign.settle(timeout=120)
    campaign.release()
    judge = campaign.judge()
    assert not judge.breaches
    assert faults.struck.total() > 20 and judge.seen["removals"] > 0


def test_each_check_can_fail(cluster, churn, proxy, nodemark):
    def drop_the_guards(request):
        churn.write_foreign("quiet-0")
        writes = [step for step in json.loads(request.body) if step["op"] != "test"]
        request.body = json.dumps(writes).encode()
        request.headers["content-length"] = str(len(request.body))

    def break_rule(name, **spec):
        churn.apply(churn.rules[name] | {"spec": churn.rules[name]["spec"] | spec})

    proxy.on("PATCH", "/nodes/quiet-0$", drop_the_guards, times=1)
    cluster.create(pod("victim", "fence-0"))
    cluster.create(pod("bystander", "quiet-1"))
    campaign = Campaign(churn, proxy, nodemark, seed=1)
    cluster.wait_rule("chained")
    assert campaign.unreleased()

    eviction = objects.manifest("policy/v1", "Eviction", "bystander")
    cluster.call("POST", cluster.path("pods", "bystander/eviction"), eviction)
    break_rule("chained", nodes={"matchLabels": {"no": "node"}})
    break_rule("fence", disruption={"ignoreBudgets": True})
    break_rule("repair", disruption={"maxNodes": 8})
    cluster.wait_rule("fence")
    cluster.set_condition("fence-0", "Fenced", "True")
    for number in range(4):
        cluster.set_condition(f"repair-{number}", "Sick", "True")
    invariants = {"foreign", "wanted", "budget", "brake", "eviction"}
    wait_until(lambda: campaign.judge().breaches.keys() == invariants)
    assert ("quiet-1", "example.com/chained") in campaign.unsettled()
