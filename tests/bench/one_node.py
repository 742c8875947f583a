"""What happens to one node: the agent, a drain, a registration and a gate."""

import base64
import contextlib
import http.client
import json
import random
import ssl
import statistics
import time
from collections.abc import Iterator

from harness import (
    Object,
    cloud_node,
    daemon_set,
    free_port,
    pod,
    rule,
    toleration,
    wait_until,
)
from harness.metadata import Metadata

from . import shapes
from .lab import Lab, new_lab
from .measure import Figure, first_seen, percentile, seconds_of

PLAIN = "a plain request to the API server, likewise"


def agent_once() -> Iterator[Figure]:
    taints = [f"t{i}=v:NoSchedule" for i in range(5)]
    ours, theirs = [], []
    with new_lab() as lab:
        for run in range(11):
            for name in (f"ours-{run}", f"theirs-{run}"):
                lab.cluster.add_node(cloud_node(name))
            env = {"CUSTOM_TAINTS": " ".join(taints)}
            ours.append(lab.ours("agent", "--node", f"ours-{run}", "--once", env=env))
            calls = [lab.kubectl("get", "node", f"theirs-{run}", "--show-labels")]
            theirs.append(
                calls + [lab.kubectl("taint", "node", f"theirs-{run}", t) for t in taints]
            )
            assert lab.cluster.taints(f"ours-{run}") == lab.cluster.taints(f"theirs-{run}")
    baseline = "`kubectl get` and five `kubectl taint`"
    our_time = statistics.median(cost.seconds for cost in ours)
    their_time = statistics.median(sum(cost.seconds for cost in calls) for calls in theirs)
    what = "`agent --once`, five taints"
    yield Figure(what, "ms", our_time * 1e3, baseline, their_time * 1e3, "Taint a node at start-up")
    their_peak = max(cost.mib for calls in theirs for cost in calls)
    yield Figure(f"{what}: peak memory", "MiB", max(c.mib for c in ours), baseline, their_peak)


def agent_waiting() -> Iterator[Figure]:
    with new_lab() as lab:
        cordons, waits = lab.cluster.watch("nodes", fieldSelector="spec.unschedulable=true"), []
        for run in range(10):
            name = f"n{run}"
            lab.cluster.add_node(cloud_node(name))
            with Metadata() as metadata:
                agent = lab.nodemark.agent(name, "--cloud", "aws", "--metadata-url", metadata.url)
                time.sleep(1 + random.random())
                if run == 0:
                    cpu, seconds = agent.cpu_seconds(), 30
                    time.sleep(seconds)
                    share = (agent.cpu_seconds() - cpu) / seconds
                    yield Figure("An agent that polls AWS: CPU", "% of a core", share * 100)
                    yield Figure("An agent that polls AWS: peak memory", "MiB", agent.memory_mib())
                began = time.monotonic()
                metadata.spot()
                waits.append(first_seen(cordons, name) - began)
                agent.stop()
        yield Figure("From a spot notice to the cordon, slowest of 10", "s", max(waits))


def drain() -> Iterator[Figure]:
    with new_lab() as lab:
        for name in ("ours", "theirs"):
            lab.cluster.add_node(name, {"name": name})
            for index in range(100):
                lab.cluster.add_pod(f"{name}-{index}", name, terminationGracePeriodSeconds=0)
        file = lab.nodemark.file(rule("r", nodes={"matchLabels": {"name": "ours"}}, drain=True))
        ours, theirs = lab.ours("apply", "-f", file), lab.kubectl("drain", "theirs")
        assert not lab.cluster.names("pods")
        what = "Drain 100 pods"
        yield Figure(what, "s", ours.seconds, "`kubectl drain`", theirs.seconds, what)


def joining() -> Iterator[Figure]:
    with new_lab() as lab:
        cluster, port = lab.cluster, free_port()
        lab.cluster.create_all(shapes.rules(200))
        url = f"https://127.0.0.1:{port}"
        lab.nodemark.controller("--webhook-listen", f"127.0.0.1:{port}", "--webhook-url", url)
        cluster.wait_rule("r199")
        time.sleep(2)
        plain = [seconds_of(lambda: cluster.raw("GET", "/version")) for _ in range(2000)]

        tls = ssl.create_default_context(cadata=authority_of(lab))
        with contextlib.closing(
            http.client.HTTPSConnection("127.0.0.1", port, context=tls)
        ) as client:
            answers = [review(client, node) for node in shapes.nodes(2000)]
        what = "The webhook with 200 rules, 99th percentile"
        yield Figure(
            what, "ms", percentile(answers, 0.99) * 1e3, PLAIN, percentile(plain, 0.99) * 1e3
        )

        owner = cluster.apply(daemon_set("cni", tolerations=[toleration()]))
        gate = {"taint": {"key": "gate"}, "daemonSets": [{"namespace": "default", "name": "cni"}]}
        cluster.apply(rule("gate", gate=gate))
        cluster.wait_rule("gate")
        waits = [open_gate(lab, owner, f"n{index}") for index in range(30)]
        what = "From the last Ready pod to an open gate, slowest of 30"
        yield Figure(what, "ms", max(waits) * 1e3)


def authority_of(lab: Lab) -> str:
    hooks = lab.cluster.get("mutatingwebhookconfigurations", "nodemark-webhook")["webhooks"]
    return base64.b64decode(hooks[0]["clientConfig"]["caBundle"]).decode()


def review(client: http.client.HTTPSConnection, node: Object) -> float:
    """The round trip of one registration, as the API server would send it."""
    request = {
        "uid": "1",
        "operation": "CREATE",
        "kind": {"group": "", "version": "v1", "kind": "Node"},
        "resource": {"group": "", "version": "v1", "resource": "nodes"},
        "object": node,
    }
    envelope = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    body, began = json.dumps(envelope).encode(), time.monotonic()
    client.request("POST", "/mutate-nodes", body, {"Content-Type": "application/json"})
    answer = client.getresponse().read()
    seconds = time.monotonic() - began
    assert json.loads(answer)["response"]["patch"]
    return seconds


def open_gate(lab: Lab, owner: Object, name: str) -> float:
    cluster = lab.cluster
    cluster.add_node(name)
    cluster.create(pod(f"cni-{name}", name, {"app": "cni"}, owner=owner))
    wait_until(lambda: cluster.taints(name))
    changes = cluster.watch("nodes", fieldSelector=f"metadata.name={name}")
    time.sleep(0.1)
    began = time.monotonic()
    cluster.set_pod_ready(f"cni-{name}")
    opened = first_seen(changes, name, "MODIFIED")
    assert not cluster.taints(name)
    return opened - began
