"""Helm, on the repository's chart."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

import yaml

from .api import Object
from .process import ROOT, Word, run
from .tools import tool

CHART = ROOT / "deploy/chart"


class Helm:
    """The release is named nodemark. `env` holds HOME and, for a cluster, KUBECONFIG."""

    def __init__(self, env: Mapping[str, str], namespace: str) -> None:
        self.env, self.namespace = env, namespace

    def run(
        self, *args: Word, values: Object | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        given = [] if values is None else ["--values=-"]
        command = [tool("helm"), *args, f"--namespace={self.namespace}", *given]
        return run(command, self.env, json.dumps(values), check, timeout=360)

    def render(self, values: Object) -> dict[str, Object]:
        """The objects, by "Kind/name"."""
        text = self.run("template", "nodemark", CHART, values=values).stdout
        objects = yaml.load_all(text, yaml.CSafeLoader)
        return {f"{o['kind']}/{o['metadata']['name']}": o for o in objects if o}

    def deploy(self, values: Object, *flags: str, chart: Path = CHART) -> str:
        """Installs or upgrades, and returns what Helm prints."""
        command: list[Word] = ["upgrade", "--install", "nodemark", chart, "--create-namespace"]
        return self.run(*command, *flags, values=values).stdout

    def uninstall(self, *flags: str) -> None:
        self.run("uninstall", "nodemark", "--ignore-not-found", *flags)
