"""An SQS queue in memory. moto takes longer over a message than nodemark does over a node."""

import json
import threading

from harness import Object
from harness.aws import queue_env
from harness.server import Call, Reply, Server


class Queue(Server):
    def __init__(self) -> None:
        self._waiting: list[Object] = []
        self._changed = threading.Condition()
        super().__init__()
        self.env = queue_env(self.url, f"{self.url}/1/notices")

    def send(self, events: list[Object]) -> None:
        with self._changed:
            self._waiting += events
            self._changed.notify_all()

    def answer(self, call: Call) -> Reply:
        if call.action != "ReceiveMessage":
            return 200, "{}"
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout=2)
            batch, self._waiting = self._waiting[:10], self._waiting[10:]
        messages = [
            {"MessageId": event["id"], "ReceiptHandle": event["id"], "Body": json.dumps(event)}
            for event in batch
        ]
        return 200, json.dumps({"Messages": messages})
