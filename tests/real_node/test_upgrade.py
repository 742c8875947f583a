"""From release 0.1.0 to this tree and back, on a real kubelet, in the middle of one drain."""

import pytest
from harness import ROOT, Watch, budget, deployment, rule, stays, taint, wait_equal, wait_until
from harness.chart import Helm
from harness.objects import taint_text
from machine import NODE, WITNESS

RELEASE = ROOT / "build/release-0.1.0"
NAMESPACE = "nodemark"
TAINT = "dedicated=test:NoSchedule"
WAIT = ("--wait", "--timeout=5m")
APPS = ("first", "second", "third")

pytestmark = pytest.mark.skipif(
    not (RELEASE / "build/nodemark-image.tar").exists(), reason="run `make test-upgrade`"
)


def start_guarded(machine, app):
    container = {"name": app, "image": WITNESS, "args": ["/shared/stopped", app]}
    container["volumeMounts"] = [{"name": "shared", "mountPath": "/shared"}]
    volume = {"name": "shared", "hostPath": {"path": str(machine.shared)}}
    machine.create(deployment(app, 1, containers=[container], volumes=[volume]))
    wait_until(lambda: machine.running(app))
    machine.add_budget(budget(app, {"app": app}, minAvailable=1))


def only_runs(machine, tag):
    """Waits until every pod has this tag, and one of them leads."""

    def settled():
        pods = machine.items("pods", NAMESPACE)
        assert {pod["spec"]["containers"][0]["image"].split(":")[1] for pod in pods} == {tag}
        holder = machine.get("leases", "nodemark", NAMESPACE)["spec"]["holderIdentity"]
        return holder.partition("_")[0] in {pod["metadata"]["name"] for pod in pods}

    wait_until(settled, f"only {tag} to run", 180)


def the_drain_goes_on(machine, app):
    """No pod has gone past its budget, and `app` goes once its budget does."""
    file = machine.shared / "stopped"

    def stopped():
        return tuple(file.read_text().split()) if file.exists() else ()

    index = APPS.index(app)
    stays(lambda: stopped() == APPS[:index], 3)
    machine.delete("poddisruptionbudgets", app)
    wait_equal(stopped, APPS[: index + 1], 120)


def test_an_upgrade_and_a_rollback_in_a_drain_lose_nothing(machine):
    helm = Helm(machine.env, NAMESPACE)
    machine.import_image(RELEASE / "build/nodemark-image.tar")
    agent = {"enabled": True, "labeltainter": {"CUSTOM_TAINTS": "agent=yes:PreferNoSchedule"}}
    helm.deploy({"image": {"tag": "0.1.0"}, "agent": agent}, *WAIT, chart=RELEASE / "deploy/chart")
    for app in APPS:
        start_guarded(machine, app)
    machine.label(NODE, {"owner": "before"})
    machine.apply(rule("marks", set={"labels": {"owner": "rule"}, "taints": [taint(TAINT)]}))
    machine.wait_rule("marks")
    machine.apply(rule("drain", drain=True))
    wait_until(lambda: machine.cordoned(NODE))
    specs = [entry["spec"] for entry in machine.items("noderules")]
    watch = Watch(machine, "nodes")
    the_drain_goes_on(machine, "first")

    image = {"tag": "dev", "architectures": [machine.labels(NODE)["kubernetes.io/arch"]]}
    helm.deploy({"image": image}, "--reset-then-reuse-values", *WAIT)
    only_runs(machine, "dev")
    the_drain_goes_on(machine, "second")
    machine.apply(rule("newer", set={"labels": {"a": "b"}}, expires="2999-01-01T00:00:00Z"))

    helm.run("rollback", "nodemark", "1", *WAIT)
    only_runs(machine, "0.1.0")
    the_drain_goes_on(machine, "third")
    # The docs warn of this: the older CRD hides a newer field.
    assert "expires" not in machine.get("noderules", "newer")["spec"]
    machine.delete("noderules", "newer")

    # The replicas come back to the only node, and 0.1.0 would go on evicting them.
    helm.deploy({"image": image}, "--reset-then-reuse-values")
    only_runs(machine, "dev")
    machine.wait_rule("drain")
    machine.wait_rule("marks")

    watch.stop()
    for state in watch.history(NODE):
        assert state["spec"]["unschedulable"] and state["metadata"]["labels"]["owner"] == "rule"
        assert {TAINT, "agent=yes:PreferNoSchedule"} <= set(
            map(taint_text, state["spec"]["taints"])
        )
    assert [entry["spec"] for entry in machine.items("noderules")] == specs

    # The ledger has passed through both versions, and still gives back what was there before.
    machine.delete("noderules")
    wait_equal(lambda: machine.taints(NODE), {"agent=yes:PreferNoSchedule"}, 120)
    assert machine.labels(NODE)["owner"] == "before" and not machine.cordoned(NODE)
    wait_until(lambda: all(machine.running(app) for app in APPS))
