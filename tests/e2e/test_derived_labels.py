"""Labels from filters, addresses and sheets, and marks that Git owns."""

import json
import re

import pytest
import yaml
from harness import ROOT, cloud_node, free_port, node, rule, stays, wait_equal, wait_until

EXAMPLES = ROOT / "examples"
ZONE = "topology.kubernetes.io/zone"
IMPORT = ("--key", "Host", "--name", "racks", "--prefix", "example.com/")


def machine(name, *addresses, labels=None):
    made = node(name, labels)
    made["status"]["addresses"] += [{"type": "InternalIP", "address": a} for a in addresses]
    return made


def derived(labels):
    return {k.split("/")[1]: v for k, v in labels.items() if k.startswith("example.") or k == ZONE}


OS = "debian-gnu-linux-12-bookworm"
FLEET = [
    (
        machine(
            "r12-gpu-07", "10.1.3.4", labels={"node.kubernetes.io/instance-type": "m6i.xlarge"}
        ),
        {"family": "m6i", "rack": "r12", "os": OS, "zone": "hall-a"}
        | {"owner": "llm", "asset-tag": "007"},
    ),
    (machine("dual", "10.2.0.1", "fd00:1::7"), {"rack": "none", "os": OS, "zone": "hall-a"}),
    (machine("zoned", "10.1.0.1", labels={ZONE: "b"}), {"rack": "none", "os": OS, "zone": "b"}),
    (machine("outside", "10.2.0.1"), {"rack": "none", "os": OS}),
]


def test_the_controller_the_webhook_plan_and_explain_agree(cluster, nodemark):
    files = ("-f", EXAMPLES / "derived-labels.yaml", "-f", EXAMPLES / "sheet/racks.yaml")
    wanted = {body["metadata"]["name"]: labels for body, labels in FLEET}
    snapshot = ("--from", nodemark.file(*(body for body, _ in FLEET), name="snapshot.yaml"))
    for entry in nodemark.run("plan", *files, *snapshot, "-o", "json").json()["nodes"]:
        planned = derived({change["key"]: change["to"] for change in entry["changes"]})
        assert (
            planned | ({"zone": "b"} if entry["name"] == "zoned" else {}) == wanted[entry["name"]]
        )
    told = nodemark.run("explain", "node", "r12-gpu-07", *files, *snapshot).stdout
    assert re.search(r"family +- +m6i", told) and re.search(r"asset-tag +- +007", told)

    cluster.kubectl("apply", *files)
    address = f"127.0.0.1:{free_port()}"
    nodemark.controller("--webhook-listen", address, "--webhook-url", f"https://{address}")

    def register(body, query=""):
        kubelet = cluster.as_kubelet(body["metadata"]["name"])
        return derived(kubelet.call("POST", "/api/v1/nodes" + query, body)["metadata"]["labels"])

    wait_until(lambda: register(node("probe"), "?dryRun=All"))
    assert {body["metadata"]["name"]: register(body) for body, _ in FLEET} == wanted
    cluster.wait_rule("hall-a")
    assert {name: derived(cluster.labels(name)) for name in wanted} == wanted

    def move(address):
        status = {"addresses": [{"type": "InternalIP", "address": address}]}
        path = cluster.path("Node", "outside") + "/status"
        cluster.call("PUT", path, cluster.node("outside") | {"status": status})

    move("10.1.255.255")
    wait_equal(lambda: cluster.labels("outside").get(ZONE), "hall-a")
    move("10.0.255.255")
    wait_equal(lambda: cluster.labels("outside").get(ZONE), None)


def test_a_filter_cannot_give_a_node_trust(cluster, nodemark):
    cluster.add_node("n1", {"role": "X-MASTER"})
    cluster.add_node("n2", {"role": "X-WEB"})
    key = "node-role.kubernetes.io/$(metadata.labels['role'] | replace 'X-' '' | lower)"
    cluster.apply(rule("roles", set={"labels": {key: ""}}))
    planned = nodemark.run("plan", status=1)
    assert "NodeRule/roles would be Invalid" in planned.stderr
    nodemark.controller()
    cluster.wait_rule("roles", "Invalid")
    wait_until(lambda: "node-role.kubernetes.io/web" in cluster.labels("n2"))
    assert "node-role.kubernetes.io/master" not in cluster.labels("n1")


def test_the_example_rule_is_its_sheet(offline):
    made = offline.run("import", EXAMPLES / "sheet/racks.csv", *IMPORT).stdout
    assert yaml.safe_load(made) == yaml.safe_load((EXAMPLES / "sheet/racks.yaml").read_text())


def test_a_changed_sheet_moves_only_what_changed(cluster, nodemark):
    for name in ("n1", "n2", "n3", "n4"):
        cluster.add_node(name)
    sheet = "Host,Rack,Owner\nn1,a,x\nN2,a,y\nn3,b,z\nn44,b,z\n"
    first = nodemark.file(nodemark.run("import", "-", *IMPORT, stdin=sheet).stdout)
    planned = nodemark.run("plan", "-f", first, "--fail-on", "unused-rows", status=3).stdout
    assert "1 row matches no node (n44)" in planned and "1 node (n4) has no row" in planned
    cluster.kubectl("apply", "-f", first)
    controller = nodemark.controller()
    cluster.wait_rule("racks")
    message = json.dumps(cluster.get("NodeRule", "racks")["status"])
    assert "1 row matches no node (n44)" in message and "1 node (n4) has no row" in message

    seen = len(controller.logs("changed"))
    sheet = "Host,Rack,Owner\nn4,b,z\nn1,a,x\nn2,c,y\nn3,b,\n"
    second = nodemark.run("import", "-", "--key", "host", "-f", first, stdin=sheet).stdout
    cluster.kubectl("apply", "-f", "-", stdin=second)
    cluster.wait_rule("racks")
    lines = controller.logs("changed")[seen:]
    assert sorted((c["node"], c["key"][12:], c["from"], c["to"]) for c in lines) == [
        ("n2", "rack", "a", "c"),
        ("n3", "owner", "z", None),
        ("n4", "owner", None, "z"),
        ("n4", "rack", None, "b"),
    ]


def test_a_cell_that_turns_invalid_takes_no_label_away(cluster, nodemark):
    def owned_by(owner):
        table = {"key": "$(metadata.name)", "rows": {"n1": {"o": owner}, "n2": {"o": "b"}}}
        return rule("r", table=table, set={"labels": {"owner": "$(row['o'])"}})

    cluster.add_node("n1")
    nodemark.controller()
    for cell, reason, label in [("a", "Synced", "a"), ("a ", "Invalid", "a"), ("", "Synced", None)]:
        cluster.apply(owned_by(cell))
        cluster.wait_rule("r", reason)
        stays(lambda label=label: cluster.labels("n1").get("owner") == label)


def test_import_says_what_a_slug_or_an_earlier_rule_would_lose(offline):
    def imported(sheet, *flags, status=0):
        return offline.run("import", "-", *flags, stdin="Host,Team\n" + sheet, status=status)

    assert "both give" in imported("n1,C++\nn2,C#\n", *IMPORT, "--slug").stderr
    assert "nothing is left" in imported("n1,\u7814\n", *IMPORT, "--slug", status=1).stderr
    again = ("--key", "Host", "-f", offline.file(imported("n1,a\n", *IMPORT).stdout))
    assert "is empty" in imported("n1,\n", *again, status=1).stderr
    wider = offline.run("import", "-", *again, stdin="Host,Team,Notes\nn1,a,private\n")
    assert '"Notes" is left out' in wider.stderr and "private" not in wider.stdout


def test_a_large_table_goes_in_by_server_side_apply(cluster, nodemark):
    cluster.add_node("host-9999")
    sheet = "Host,Rack,Owner\n" + "".join(f"host-{i},r{i},team-{i}\n" for i in range(10000))
    made = nodemark.run("import", "-", *IMPORT, stdin=sheet)
    assert "--server-side" in made.stderr
    cluster.kubectl("apply", "--server-side", "-f", "-", stdin=made.stdout)
    nodemark.controller()
    cluster.wait_rule("racks")
    assert cluster.labels("host-9999")["example.com/rack"] == "r9999"


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"Host,Rack\nn1,a\nN1,b\n", 'row 3: "N1" is in row 2 too'),
        (b"Host,Rack\nn1,a b\n", "--slug"),
        (b"Host,Rack,Owner\nn1,a,x\nHost,Owner,Rack\nn2,y,b\n", "row 3: has headings again"),
        (b"Host,Rack\nn1,#N/A\n", "the error of a formula"),
        (b"Hots,Rack\nn1,a\n", "Hots"),
        ("Host,Rack\nn1,K\u00f6ln\n".encode("cp1252"), "CSV UTF-8"),
        ("Host,Rack\nn1,a\n".encode("utf-16"), "CSV UTF-8"),
        (b"PK\x03\x04\x14\x00", ".xlsx"),
        (b"Host,Rack\n" + b"".join(b"n%d,a\n" % i for i in range(50001)), "limit"),
    ],
    ids=["repeat", "value", "blocks", "formula", "heading", "cp1252", "utf-16", "xlsx", "rows"],
)
def test_a_bad_sheet_prints_no_rule(offline, content, says):
    (sheet := offline.folder / "racks.csv").write_bytes(content)
    refused = offline.run("import", sheet, *IMPORT, status=1)
    assert says in refused.stderr and "racks.csv" in refused.stderr and not refused.stdout


def test_git_owns_what_export_adopts(cluster, nodemark):
    for i in range(4):
        marks = {"example.com/a": "1", "example.com/b": "2"} if i < 2 else {}
        cluster.add_node(f"n{i}", {"pool": "ab"[i // 2], **marks})
    (adopted,) = yaml.safe_load_all(nodemark.run("export", "--keys", "example.*", "--own").stdout)
    name = cluster.apply(adopted)["metadata"]["name"]
    nodemark.controller()
    cluster.wait_rule(name)
    del adopted["spec"]["set"]["labels"]["example.com/b"]
    cluster.apply(adopted)
    wait_equal(lambda: [derived(cluster.labels(n)) for n in ("n0", "n1")], [{"a": "1"}] * 2)
    stays(lambda: derived(cluster.labels("n0")) == {"a": "1"})
    cluster.delete("NodeRule", name)
    wait_equal(lambda: derived(cluster.labels("n1")), {})


def test_export_is_safe_to_apply(offline):
    def member(pool, index):
        marks = {"team": "ml"} if pool in "ab" and (pool, index) != ("a", 0) else {}
        managed = {"karpenter.sh/nodepool": pool, "eks.amazonaws.com/capacityType": "SPOT"}
        return cloud_node(
            f"{pool}{index}", managed | marks, ["node.cilium.io/agent-not-ready=true:NoExecute"]
        )

    snapshot = offline.file(*(member(p, i) for p in "abcde" for i in range(6)), name="nodes.yaml")
    exported = offline.run("export", "--keys", "*", "--from", snapshot)
    (made,) = yaml.safe_load_all(exported.stdout)
    assert made["spec"]["set"] == {"labels": {"team": "ml"}}
    pools = {"key": "karpenter.sh/nodepool", "operator": "In", "values": ["a", "b"]}
    spoilers = {"key": "metadata.name", "operator": "NotIn", "values": ["a0"]}
    terms = [{"matchExpressions": [pools], "matchFields": [spoilers]}]
    assert made["spec"]["nodes"] == {"nodeSelectorTerms": terms}
    assert "a0" in exported.stderr
    offline.run("plan", "-f", offline.file(made), "--from", snapshot, "--fail-on", "changes")


def test_a_row_may_have_any_of_a_nodes_addresses(cluster, nodemark):
    cluster.create(machine("n0", "10.1.0.1", "fd00::1"))
    cluster.create(machine("n1", "10.1.0.2", "fd00::2"))
    rows = {"FD00::1": {"rack": "a"}, "10.1.0.2": {"rack": "b"}, "fd00::2": {"rack": "c"}}
    table = {"key": "$(status.addresses['InternalIP'])", "rows": rows}
    wanted = rule("r", table=table, set={"labels": {"rack": "$(row['rack'])"}})
    nodemark.run("apply", "-f", nodemark.file(wanted))
    assert [cluster.labels(name).get("rack") for name in ("n0", "n1")] == ["a", "b"]


@pytest.mark.parametrize("value", ["by-hand", "other"])
@pytest.mark.parametrize(("last", "left"), [("Revert", "by-hand"), ("Remove", None)])
def test_remove_can_be_taken_back_until_the_release(cluster, nodemark, value, last, left):
    cluster.add_node("n0", {"team": "by-hand"})
    for policy in ("Remove", "Revert", "Remove", last):
        wanted = rule("r", set={"labels": {"team": value}}, onRelease=policy)
        nodemark.run("apply", "-f", nodemark.file(wanted))
        assert cluster.labels("n0")["team"] == value
    nodemark.run("release", "--all")
    assert cluster.labels("n0").get("team") == left and not cluster.annotations("n0")
