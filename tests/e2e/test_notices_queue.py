"""The controller against moto's SQS, STS, EC2 and Auto Scaling, and notices given by hand."""

import json

import pytest
from harness import Status, budget, stays, toleration, wait_equal, wait_until
from harness.aws import SECRET, Aws, event, hook_event, moto, spot_event
from harness.server import Server, http_date
from notice_helpers import NTH, add_guarded_pod, add_instance, notices, reasons, reboot, taint_keys

BEAT, COMPLETE = "RecordLifecycleActionHeartbeat", "CompleteLifecycleAction"


@pytest.fixture(scope="session")
def moto_port(tmp_path_factory):
    with moto(tmp_path_factory.mktemp("moto")) as port:
        yield port


@pytest.fixture
def aws(moto_port):
    with Aws(moto_port) as account:
        yield account


def health(status, *instances):
    detail = {
        "service": "EC2",
        "eventTypeCategory": "scheduledChange",
        "eventArn": "arn:aws:health:us-east-2::event/EC2/reboot/1",
        "statusCode": status,
        "startTime": http_date(60),
        "affectedEntities": [{"entityValue": instance} for instance in instances],
    }
    return event("aws.health", "AWS Health Event", detail)


def test_workloads_then_daemon_sets_then_the_hook_with_a_kill_at_each_step(
    cluster, nodemark, kubelet, proxy, aws
):
    def restart(old=None):
        if old:
            old.kill()
        env = aws.env | {"TAINT_EFFECT": "NoExecute", "HEARTBEAT_INTERVAL": "1"}
        return nodemark.controller("--kubeconfig", proxy.kubeconfig, env=env)

    cluster.start_controllers()
    add_instance(cluster, "n1")
    cluster.add_pod("consul", "n1", owner="DaemonSet")
    cluster.add_pod("cni", "n1", owner="DaemonSet", tolerations=[toleration()])
    cluster.add_pod("db", "n1", {"app": "db"})
    cluster.add_budget(budget("db", {"app": "db"}, minAvailable=1))
    kubelet.stop_seconds["consul"] = 30

    # Before the notice is stored: the message must still be there.
    refusal = proxy.on("PATCH", "/nodes/n1$", Status(500))
    controller = restart()
    aws.send(hook_event("i-n1"))
    wait_until(lambda: refusal.hits)
    controller.kill()
    assert aws.messages() == 1
    proxy.clear()

    # While the budget blocks.
    controller = restart()
    wait_equal(aws.messages, 0)
    assert taint_keys(cluster, "n1") == {f"{NTH}/asg-lifecycle-termination:NoSchedule"}
    controller = restart(controller)
    beats = len(aws.made(BEAT))
    wait_until(lambda: len(aws.made(BEAT)) >= beats + 2)
    assert kubelet.deleted() == []

    # While the DaemonSet's pod stops.
    cluster.delete("poddisruptionbudgets", "db")
    wait_equal(lambda: kubelet.deleted(), ["db", "consul"])
    assert [d.reason for d in kubelet.deletions] == [
        "EvictionByEvictionAPI",
        "DeletionByTaintManager",
    ]
    controller = restart(controller)
    stays(lambda: aws.made(COMPLETE) == [], 0.7)

    # While the completion fails.
    aws.fault = lambda call: (503, "") if call.action == COMPLETE else None
    kubelet.stop_seconds.clear()
    wait_until(lambda: len(aws.made(COMPLETE)) >= 2)
    assert cluster.pods_on("n1") == {"cni"}
    controller.kill()
    aws.fault = lambda _: None
    restart()
    wait_until(lambda: notices(cluster, "n1")[0].get("done"))
    form = aws.made(COMPLETE)[-1].form
    assert (form["InstanceId"], form["LifecycleActionResult"]) == ("i-n1", "CONTINUE")
    wait_until(lambda: {"ASGLifecycle", "PostDrain"} <= reasons(cluster, "n1"))


def test_duplicate_late_and_bad_messages_are_deleted_and_do_nothing(cluster, nodemark, aws):
    for name in ("n1", "n2"):
        add_instance(cluster, name)
    with Server() as chat:
        controller = nodemark.controller(env=aws.env | {"WEBHOOK_URL": chat.url})
        warning = spot_event("i-n1")
        aws.send({"Type": "Notification", "Message": json.dumps(warning)})
        wait_until(lambda: "nodemark.io/drained" in cluster.annotations("n1"))
        text = json.loads(wait_until(lambda: chat.calls)[0].body)["text"]
        assert " - Kind: SPOT_ITN - Instance: i-n1 - Node: n1 - " in text
        reboot(cluster, "n1")
        wait_until(lambda: not cluster.cordoned("n1"))

        before = cluster.items("nodes")
        state = "EC2 Instance State-change Notification"
        for body in (
            warning,
            spot_event("i-n2", seconds_left=-600),
            event("aws.ec2", state, {"instance-id": "i-n2", "state": "running"}),
            event("aws.ec2", state, {"instance-id": "i-other", "state": "terminated"}),
            {"Event": "autoscaling:TEST_NOTIFICATION"},
            *(["{ broken", event("shop.orders", "Paid", {}), spot_event("")] * 2),
        ):
            aws.send(body)
        wait_equal(aws.messages, 0)
        assert cluster.items("nodes") == before and len(chat.calls) == 1
    wait_until(lambda: controller.metric("nodemark_queue_messages_total", result="malformed") >= 6)
    assert controller.logs("cannot read a queue message") and controller.ready()
    assert aws.made("DescribeInstances") == []


def test_no_node_waits_for_anothers_drain(cluster, nodemark, aws):
    names = [f"n{i}" for i in range(15)]
    for name in names:
        add_instance(cluster, name)
        add_guarded_pod(cluster, f"db-{name}", name)
        aws.send(spot_event(f"i-{name}"))
    nodemark.controller(env=aws.env)
    wait_until(lambda: all(map(cluster.cordoned, names)))
    wait_equal(aws.messages, 0)


def test_one_health_event_reaches_each_instance_under_the_brake(cluster, nodemark, aws):
    names = ["n1", "n2"]
    for name in names:
        add_instance(cluster, name)
    controller = nodemark.controller("--max-notice-nodes=1", env=aws.env)
    aws.send(health("upcoming", "i-n1", "i-n2"))
    controller.wait_log("held by the brake")
    assert sum(map(cluster.cordoned, names)) <= 1
    aws.send(health("closed", "i-n1"))
    wait_equal(lambda: [cluster.cordoned(name) for name in names], [False, True])


def test_nths_role_and_settings_work_through_irsa(cluster, nodemark, kubelet, aws, tmp_path):
    managed, other = aws.run_instance(f"{NTH}/managed"), aws.run_instance("team")
    add_instance(cluster, "n1", managed)
    add_instance(cluster, "n2", other)
    add_guarded_pod(cluster, "db", "n1", grace=1)
    aws.denied = {BEAT, "DescribeLifecycleHooks", "ChangeMessageVisibility"}
    (tmp_path / "token").write_text(SECRET)
    env = {name: value for name, value in aws.env.items() if "ACCESS_KEY" not in name} | {
        "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/nth",
        "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "token",
        "ENABLE_SQS_TERMINATION_DRAINING": "true",
        "NODE_TERMINATION_GRACE_PERIOD": "2",
        "ENABLE_PROMETHEUS_SERVER": "true",
        "PROMETHEUS_SERVER_PORT": "0",
        "LOG_LEVEL": "debug",
    }
    controller = nodemark.controller(env=env)
    for instance in (other, managed, managed):
        aws.send(hook_event(instance))
    wait_equal(lambda: [c.form["InstanceId"] for c in aws.made(COMPLETE)], [managed, managed])
    wait_equal(aws.messages, 0)
    assert kubelet.deleted() == ["db"] and notices(cluster, "n2") == []
    wait_equal(lambda: controller.metric("nth_tagged_nodes"), 1)
    log = controller.output()
    assert f"lacks the right autoscaling:{BEAT}" in log
    assert SECRET not in log and aws.made(COMPLETE)[0].headers["x-amz-security-token"] not in log


def test_without_heartbeats_the_hooks_timeout_is_the_deadline(cluster, nodemark, kubelet, aws):
    add_instance(cluster, "n1")
    add_guarded_pod(cluster, "db", "n1", grace=60)
    aws.denied = {BEAT}
    group = aws.add_group(hook_timeout=30)
    nodemark.controller(env=aws.env)
    aws.send(hook_event("i-n1", group))
    wait_until(lambda: aws.made(COMPLETE))
    assert [(d.name, d.grace < 30) for d in kubelet.deletions] == [("db", True)]


@pytest.mark.parametrize(
    ("refusal", "completions"), [("No active Lifecycle Action found", 0), ("Not now", 1)]
)
def test_a_refused_heartbeat_ends_only_a_hook_that_is_gone(
    cluster, nodemark, aws, refusal, completions
):
    add_instance(cluster, "n1")
    error = f"<Error><Code>ValidationError</Code><Message>{refusal}</Message></Error>"
    aws.fault = lambda call: (400, error) if call.action == BEAT else None
    nodemark.controller(env=aws.env)
    aws.send(hook_event("i-n1"))
    wait_until(lambda: notices(cluster, "n1")[0].get("done"))
    assert len(aws.made(COMPLETE)) == completions


def test_nths_webhook_flag_is_not_taken_for_the_admission_webhooks(offline):
    flags = ("--queue-url=http://127.0.0.1:9/1/q", "--webhook-url=https://127.0.0.1:9/s3cret")
    said = offline.run("controller", *flags, status=2).stderr
    assert "--notice-webhook-url" in said and "s3cret" not in said


def test_a_message_waits_briefly_for_its_node(cluster, nodemark, aws):
    cluster.add_node("n1")
    nodemark.controller("--delete-sqs-msg-if-node-not-found", env=aws.env)
    aws.send(spot_event("i-n1"))
    aws.send(hook_event("i-gone", seconds_ago=60))
    wait_equal(lambda: [call.form["InstanceId"] for call in aws.made(COMPLETE)], ["i-gone"])
    cluster.patch("nodes", "n1", {"spec": {"providerID": "aws:///us-east-2a/i-n1"}})
    wait_until(lambda: cluster.cordoned("n1"))
    wait_equal(aws.messages, 0)


def test_a_delayed_hook_gets_its_drain_and_one_with_no_drain_is_left(
    cluster, nodemark, kubelet, aws
):
    for name in ("n1", "n2"):
        add_instance(cluster, name)
    cluster.annotate("n2", {"nodemark.io/actions": "cordon"})
    add_guarded_pod(cluster, "db", "n1")
    for instance in ("i-n1", "i-n2"):
        aws.send(hook_event(instance, seconds_ago=900))
    nodemark.controller("--heartbeat-until=600", env=aws.env)
    wait_until(lambda: aws.made(BEAT) and cluster.cordoned("n2"))
    stays(lambda: aws.made(COMPLETE) == [] and kubelet.deleted() == [], 0.5)
    cluster.delete("poddisruptionbudgets", "db")
    wait_equal(lambda: [call.form["InstanceId"] for call in aws.made(COMPLETE)], ["i-n1"])


def test_a_launch_hook_completes_on_ready(cluster, nodemark, aws):
    nodemark.controller(env=aws.env)
    add_instance(cluster, "n1")
    cluster.set_condition("n1", "Ready", "False")
    aws.send(hook_event("i-n1", transition="LAUNCHING"))
    stays(lambda: aws.made(COMPLETE) == [] and aws.messages() == 1, 2.5)
    cluster.set_condition("n1", "Ready", "True")
    wait_equal(aws.messages, 0)
    assert len(aws.made(COMPLETE)) == 1 and not cluster.cordoned("n1")


def test_a_refused_queue_shows_and_a_dry_run_consumes_nothing(cluster, nodemark, aws):
    add_instance(cluster, "n1")
    before = cluster.node("n1")
    aws.denied = {"ReceiveMessage"}
    aws.send(hook_event("i-n1"))
    aws.send("{ broken")
    controller = nodemark.controller("--dry-run", env=aws.env, ready=False)
    wait_until(lambda: "lacks the right sqs:ReceiveMessage" in controller.get("/readyz")[1])
    aws.denied = set()
    controller.wait_log("dry run: notice", kind="ScaleIn")
    stays(lambda: {call.action for call in aws.calls} == {"ReceiveMessage"}, 0.5)
    assert controller.ready() and aws.messages() == 2 and cluster.node("n1") == before
    refused = nodemark.run("controller", "--dry-run", "--webhook-listen=127.0.0.1:0", status=2)
    assert "dry run" in refused.stderr


def test_a_notice_by_hand_keeps_to_budgets_and_can_be_cancelled(cluster, nodemark, kubelet):
    cluster.add_node("n1")
    cluster.add_pod("web", "n1")
    add_guarded_pod(cluster, "db", "n1", grace=1)
    nodemark.controller("--taint-node", "--maintenance-lead=2h")
    nodemark.run("notify", "n1", "maintenance", "--in", "3h")
    wait_until(lambda: notices(cluster, "n1")[0].get("announced"))
    assert not cluster.cordoned("n1")
    nodemark.run("notify", "n1", "maintenance", "--in", "1h")
    wait_equal(lambda: cluster.taints("n1"), {"nodemark.io/maintenance=maintenance:NoSchedule"})
    nodemark.run("notify", "n1", "Preemption", "--in", "0")
    wait_equal(lambda: kubelet.deleted(), ["web"])
    stays(lambda: kubelet.deleted() == ["web"])

    for kind in ("Maintenance", "Preemption"):
        nodemark.run("notify", "n1", kind, "--cancel")
    wait_equal(lambda: cluster.annotations("n1"), {})
    assert not cluster.cordoned("n1") and cluster.taints("n1") == set()
    assert "no Pause notice" in nodemark.run("notify", "n1", "Pause", "--cancel", status=1).stderr
    assert "ScaleIn" in nodemark.run("notify", "n1", "Spot", status=1).stderr
    assert "not found" in nodemark.run("notify", "n9", "Pause", status=1).stderr
