"""What a new user types first."""

import pytest
import yaml
from harness import node_budget, rule


def test_help_and_version_are_commands_too(offline):
    for words, flags in [
        ("help", "--help"),
        ("help plan", "plan --help"),
        ("version", "--version"),
    ]:
        assert offline.run(*words.split()).stdout == offline.run(*flags.split()).stdout


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("plan rules.yaml", "did you mean `nodemark plan -f rules.yaml`?"),
        ("apply rules.yaml", "did you mean `nodemark apply -f rules.yaml`?"),
        ("explain gpu-1", "did you mean `nodemark explain node gpu-1`?"),
        ("staus", '"staus" is not a command; did you mean status?'),
        ("help staus", '"staus" is not a command; did you mean status?'),
        ("drain n1 --reason x --force", "did you mean --delete-local-data?"),
        ("frobnicate", '"frobnicate" is not a command; use'),
    ],
)
def test_a_slip_is_told_what_to_type(offline, words, says):
    assert says in offline.run(*words.split(), status=2).stderr


def test_the_controllers_help_leads_with_its_own_flags(offline):
    text = offline.run("controller", "--help").stdout
    own, handlers = text.split("As aws-node-termination-handler has them")
    assert "--leader-elect" in own and "--queue-url" in own and "--cordon-only" in handlers


def test_a_dry_run_of_apply_shows_the_plan_and_writes_nothing(cluster, nodemark):
    cluster.add_node("n1")
    rules = nodemark.file(rule("a", set={"labels": {"a": "b"}}))
    assert "+ label a=b  File/a" in nodemark.run("apply", "-f", rules, "--dry-run").stdout
    assert "a" not in cluster.labels("n1")


def test_convert_keeps_the_limits_with_the_rules(offline):
    given = offline.file(rule("r", cordon=True), node_budget("few", maxUnavailable=1))
    converted = yaml.safe_load_all(offline.run("convert", "-f", given).stdout)
    assert [item["kind"] for item in converted] == ["NodeRule", "NodeBudget"]
