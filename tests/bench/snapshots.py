"""`plan --from`, which needs no cluster."""

import json
from collections.abc import Iterator

from harness import Nodemark

from . import shapes
from .lab import new_lab
from .measure import Figure, cost_of, scratch


def snapshot() -> Iterator[Figure]:
    with new_lab() as lab:
        lab.cluster.create_all(shapes.nodes(5000))
        lab.cluster.create_all(shapes.pods(50000, 5000))
        rules = lab.nodemark.file(*shapes.rules(100, evicting=True))
        for form in ("json", "yaml"):
            file = lab.nodemark.folder / f"snapshot.{form}"
            theirs = lab.kubectl("get", "nodes,pods", "-A", "-o", form, output=file)
            ours = lab.ours("plan", "-f", rules, "--from", file)
            what = f"`plan --from`, {form.upper()}: 5,000 nodes, 50,000 pods, 100 rules"
            baseline = "`kubectl get` writing it"
            label = "Plan from a snapshot" if form == "json" else ""
            yield Figure(what, "s", ours.seconds, baseline, theirs.seconds, label)
            yield Figure(
                f"Peak memory for that {form.upper()}", "MiB", ours.mib, baseline, theirs.mib
            )


def growth() -> Iterator[Figure]:
    with scratch() as folder, Nodemark(folder) as nodemark:
        for nodes, rules in ((5000, 100), (5000, 1000), (50000, 100)):
            with (folder / "nodes.json").open("w") as file:
                file.write('{"apiVersion": "v1", "kind": "List", "items": [\n')
                for index, node in enumerate(shapes.nodes(nodes)):
                    file.write(("," if index else "") + json.dumps(node) + "\n")
                file.write("]}\n")
            words = ["plan", "-f", str(nodemark.file(*shapes.rules(rules))), "--from", file.name]
            cost = cost_of(nodemark.command(words), nodemark.env())
            what = f"`plan --from`: {nodes:,} nodes, {rules:,} rules"
            yield Figure(what, "s", cost.seconds)
            yield Figure(f"{what}: peak memory", "MiB", cost.mib)
