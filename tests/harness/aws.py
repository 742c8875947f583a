"""moto as AWS on loopback, and the events that AWS puts in a queue."""

import contextlib
import http.client
import json
import socket
import uuid
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

from .api import Object
from .objects import timestamp
from .process import Process, clean_env, free_port
from .server import Call, Reply, Server
from .tools import tool
from .wait import wait_until

REGION = "us-east-2"
SECRET = "not-a-real-secret"


def queue_env(endpoint: str, queue_url: str) -> dict[str, str]:
    return {
        "QUEUE_URL": queue_url,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_REGION": REGION,
        "AWS_ACCESS_KEY_ID": "AKIAEXAMPLE",
        "AWS_SECRET_ACCESS_KEY": SECRET,
    }


@contextlib.contextmanager
def moto(folder: Path) -> Iterator[int]:
    """Runs moto, and gives its port."""
    port = free_port()
    command = [str(tool("moto_server")), "-H", "127.0.0.1", "-p", str(port)]
    env = clean_env(folder, {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"})
    process = Process(command, folder / "moto.log", env)

    def listening() -> bool:
        process.require_running()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listening, "moto")
        yield port
    finally:
        process.kill()


class Aws(Server):
    """A new queue in moto. Adds what moto lacks: lifecycle actions, and rights that are `denied`."""

    def __init__(self, moto_port: int) -> None:
        self._moto_port = moto_port
        self.denied: set[str] = set()
        super().__init__()
        self.queue_url = self._sqs("CreateQueue", QueueName=uuid.uuid4().hex)["QueueUrl"]
        self.env = queue_env(self.url, self.queue_url) | {"SQS_MSG_VISIBILITY_TIMEOUT_SEC": "2"}

    def answer(self, call: Call) -> Reply:
        if call.action in self.denied:
            return 403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
        if "LifecycleAction" in call.action:
            return 200, f"<{call.action}Response/>"
        if call.action == "DescribeLifecycleHooks" and call.form["AutoScalingGroupName"] == "none":
            return 200, "<DescribeLifecycleHooksResponse/>"
        return self._forward(call.headers, call.body)

    def _forward(self, headers: dict[str, str], body: str) -> Reply:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._moto_port)) as client:
            client.request("POST", "/", body.encode(), headers)
            response = client.getresponse()
            return response.status, response.read().decode()

    def _ask(self, service: str, headers: dict[str, str], body: str) -> str:
        scope = f"AWS4-HMAC-SHA256 Credential=test/20300101/{REGION}/{service}/aws4_request, "
        status, text = self._forward({"Authorization": scope, **headers}, body)
        assert status == 200, text
        return text

    def _sqs(self, action: str, **fields: object) -> Object:
        kind = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": f"AmazonSQS.{action}"}
        return dict(json.loads(self._ask("sqs", kind, json.dumps(fields))))

    def _query(self, service: str, action: str, fields: dict[str, object]) -> str:
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._ask(service, kind, urlencode({"Action": action, **fields}))

    def send(self, body: Object | str) -> None:
        text = body if isinstance(body, str) else json.dumps(body)
        self._sqs("SendMessage", QueueUrl=self.queue_url, MessageBody=text)

    def messages(self) -> int:
        """Those in the queue, hidden ones included."""
        counts = self._sqs("GetQueueAttributes", QueueUrl=self.queue_url, AttributeNames=["All"])
        name = "ApproximateNumberOfMessages"
        return sum(int(counts["Attributes"][key]) for key in (name, f"{name}NotVisible"))

    def made(self, action: str) -> list[Call]:
        return [call for call in list(self.calls) if call.action == action]

    def run_instance(self, tag: str) -> str:
        fields: dict[str, object] = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1}
        fields["TagSpecification.1.ResourceType"] = "instance"
        fields |= {"TagSpecification.1.Tag.1.Key": tag, "TagSpecification.1.Tag.1.Value": "x"}
        reply = ElementTree.fromstring(self._query("ec2", "RunInstances", fields))
        return reply.findtext(".//{*}instanceId", "")

    def add_group(self, hook_timeout: int) -> str:
        """An empty group with the termination hook "drain"."""
        name = uuid.uuid4().hex
        launch: dict[str, object] = {"LaunchConfigurationName": name}
        group: dict[str, object] = {"AutoScalingGroupName": name}
        image = {"ImageId": "ami-12345678", "InstanceType": "t3.small"}
        size = {"MinSize": 0, "MaxSize": 0, "AvailabilityZones.member.1": f"{REGION}a"}
        hook = {"LifecycleHookName": "drain", "HeartbeatTimeout": hook_timeout}
        hook["LifecycleTransition"] = "autoscaling:EC2_INSTANCE_TERMINATING"
        self._query("autoscaling", "CreateLaunchConfiguration", {**launch, **image})
        self._query("autoscaling", "CreateAutoScalingGroup", {**group, **launch, **size})
        self._query("autoscaling", "PutLifecycleHook", {**group, **hook})
        return name


def event(source: str, kind: str, detail: Object, seconds_ago: float = 0) -> Object:
    """As EventBridge delivers it."""
    head = {"version": "0", "id": str(uuid.uuid4()), "time": timestamp(seconds_ago)}
    return {**head, "source": source, "detail-type": kind, "detail": detail}


def spot_event(instance: str, seconds_left: float = 120) -> Object:
    kind = "EC2 Spot Instance Interruption Warning"
    return event("aws.ec2", kind, {"instance-id": instance}, 120 - seconds_left)


def hook_event(
    instance: str, group: str = "none", transition: str = "TERMINATING", seconds_ago: float = 0
) -> Object:
    detail = {
        "AutoScalingGroupName": group,
        "LifecycleHookName": "drain",
        "LifecycleActionToken": str(uuid.uuid4()),
        "LifecycleTransition": f"autoscaling:EC2_INSTANCE_{transition}",
        "EC2InstanceId": instance,
    }
    return event("aws.autoscaling", "EC2 Instance Lifecycle Action", detail, seconds_ago)
