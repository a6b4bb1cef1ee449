"""frr_test.py ROCELAB [TOPOLOGY]: runs a deployment on real FRR, cuts it, and checks it."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from network import Network, rows_of, run, wait_for

SKIPPED = 77


def all_reach(network: Network) -> bool:
    hosts = {row["node"]: row["address"].split("/")[0]
             for row in rows_of(network.site / "addresses.csv")
             if row["node"].startswith("gpu") and row["port"] == "lo"}
    try:
        for one, other in itertools.permutations(hosts, 2):
            network.on(one, "ping", "-c1", "-W1", "-I", hosts[one], hosts[other])
    except RuntimeError:
        return False
    return True


def heal(network: Network, event: str) -> None:
    seconds = wait_for(f"routes after {event}", lambda: all_reach(network))
    print(f"{seconds:.1f} s after {event}, all hosts had reached each other")


def routes_by(network: Network, node: str, port: str) -> bool:
    return f"dev {port} " in network.on(node, "ip", "route", "show", "proto", "bgp")


def check(program: str, network: Network, *flags: object) -> list[dict[str, str]]:
    line = [program, "fabric", "check", str(network.site), "--json", *map(str, flags)]
    result = json.loads(subprocess.run(line, capture_output=True).stdout)
    assert result["unchecked"] == [], result
    return list(result["mismatches"])


def check_cables(program: str, network: Network, form: str) -> list[dict[str, str]]:
    tables = network.folder / f"tables-{form}"
    tables.mkdir(exist_ok=True)
    for node in network.nodes:
        (tables / f"{node}.txt").write_text(network.lldp(node, "-f", form, "show", "neighbors"))
    return check(program, network, "--lldp", tables)


def check_running(program: str, network: Network) -> list[dict[str, str]]:
    collected = network.folder / "collected"
    run("cp", "-rT", network.site / "configs", collected)
    for node in network.nodes:
        (collected / node / "frr.conf").write_text(network.vtysh(node, "-c", "show running-config"))
    return check(program, network, "--configs", collected)


def test_routes(network: Network) -> None:
    heal(network, "the start")
    for node in network.nodes:
        if node.startswith("gpu"):
            assert network.on(node, "sysctl", "-n", "net.ipv4.ip_forward").strip() == "0"
    cables = rows_of(network.site / "cabling.csv")
    # A GPU's cable loses its signal, and then one between switches silently drops all.
    network.on(cables[0]["b"], "ip", "link", "set", cables[0]["b_port"], "down")
    heal(network, "a cut")
    ends = [(cables[-1]["a"], cables[-1]["a_port"]), (cables[-1]["b"], cables[-1]["b_port"])]
    wait_for("its routes", lambda: all(routes_by(network, *end) for end in ends))
    for node, port in ends:
        network.on(node, "tc", "qdisc", "add", "dev", port, "root", "pfifo", "limit", 0)
    wait_for("their withdrawal", lambda: not any(routes_by(network, *end) for end in ends))
    heal(network, "a silent cut")
    network.on(cables[0]["b"], "ip", "link", "set", cables[0]["b_port"], "up")
    for node, port in ends:
        network.on(node, "tc", "qdisc", "delete", "dev", port, "root")


def test_check(program: str, network: Network) -> None:
    untouched = check_running(program, network)
    assert untouched == [], untouched
    network.vtysh("gpu1", "-c", "configure", "-c", "interface eth2", "-c", "shutdown")
    found = [(one["node"], one["found"]) for one in check_running(program, network)]
    assert found == [("gpu1", "interface eth2 shutdown")], found
    network.vtysh("gpu1", "-c", "configure", "-c", "interface eth2", "-c", "no shutdown")

    forms = ("plain", "keyvalue", "json", "json0")
    for form in forms:
        wait_for("neighbours", lambda: check_cables(program, network, form) == [])
    one, other = rows_of(network.site / "cabling.csv")[0:3:2]
    for cable in (one, other):
        network.on(cable["a"], "ip", "link", "delete", cable["a_port"])
    network.plug(one["a"], one["a_port"], other["b"], other["b_port"])
    network.plug(other["a"], other["a_port"], one["b"], one["b_port"])
    cure = f"exchange the plugs in {one['b']}:{one['b_port']} and {other['b']}:{other['b_port']}"
    for form in forms:
        wait_for("the swap", lambda: [cure] == [
            mismatch["cure"] for mismatch in check_cables(program, network, form)])
    print(cure)


def main(program: str, topology: str = "zcube:3,2") -> int:
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"]).returncode != 0:
        print("skipped: this user may not make network namespaces")
        return SKIPPED
    with tempfile.TemporaryDirectory(prefix="rocelab-frr-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        run(program, "fabric", "deploy", topology, "-o", folder / "site")
        network = Network(folder / "site", folder)
        try:
            network.up()
            test_routes(network)
            test_check(program, network)
        finally:
            network.down()
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
