"""A deployment's cabling list as network namespaces, each with FRR and lldpd."""

import csv
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Callable


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command}: {done.stdout}{done.stderr}")
    return done.stdout


def wait_for(what: str, holds: Callable[[], bool]) -> float:
    start = time.monotonic()
    while not holds():
        if time.monotonic() - start > 120:
            raise TimeoutError(what)
        time.sleep(0.2)
    return time.monotonic() - start


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


class Network:
    def __init__(self, site: Path, folder: Path) -> None:
        self.site = site
        self.folder = folder
        self.nodes = sorted(path.name for path in (site / "configs").iterdir())
        self.made: list[str] = []
        self.daemons: list[subprocess.Popen[bytes]] = []

    @staticmethod
    def space(node: str) -> str:
        return f"rocelab-frr-{os.getpid()}-{node}"

    def on(self, node: str, *command: object) -> str:
        return run("ip", "netns", "exec", self.space(node), *command)

    def vtysh(self, node: str, *arguments: object) -> str:
        return self.on(node, "vtysh", "--vty_socket", self.folder / node, *arguments)

    def lldp(self, node: str, *arguments: str) -> str:
        return self.on(node, "lldpcli", "-u", self.folder / node / "lldp", *arguments)

    def plug(self, a: str, a_port: str, b: str, b_port: str) -> None:
        run("ip", "link", "add", a_port, "netns", self.space(a), "up", "type", "veth",
            "peer", b_port, "netns", self.space(b))
        self.on(b, "ip", "link", "set", b_port, "up")

    def start(self, node: str, ready: str, *command: object) -> None:
        line = ["ip", "netns", "exec", self.space(node), *map(str, command)]
        with open(self.folder / node / "log", "ab") as log:
            self.daemons.append(subprocess.Popen(line, stdout=log, stderr=log))
        wait_for(f"{ready} of {node}", (self.folder / node / ready).exists)

    def boot(self, node: str) -> None:
        home = self.folder / node
        home.mkdir()
        shutil.chown(home, "frr", "frr")
        self.on(node, self.site / "configs" / node / "ports.sh")
        for daemon in ("zebra", "bfdd", "bgpd"):
            own = ["--bfdctl", home / "bfdctl"] if daemon == "bfdd" else []
            self.start(node, f"{daemon}.vty", f"/usr/lib/frr/{daemon}", "-f", "/dev/null", "-P", 0,
                       "-F", "datacenter", "-i", home / f"{daemon}.pid", "-z", home / "zserv",
                       "--vty_socket", home, *own)
        self.vtysh(node, "-f", self.site / "configs" / node / "frr.conf")
        settings = home / "lldpd.conf"
        settings.write_text(f"configure system hostname {node}.example.org\n"
                            "configure lldp tx-interval 1\nconfigure lldp tx-hold 30\n")
        self.start(node, "lldp", "lldpd", "-d", "-u", home / "lldp", "-O", settings)

    def up(self) -> None:
        for node in self.nodes:
            run("ip", "netns", "add", self.space(node))
            self.made.append(node)
        for cable in rows_of(self.site / "cabling.csv"):
            self.plug(cable["a"], cable["a_port"], cable["b"], cable["b_port"])
        for node in self.nodes:
            self.boot(node)

    def down(self) -> None:
        for daemon in self.daemons:
            daemon.terminate()
        for daemon in self.daemons:
            try:
                daemon.wait(20)
            except subprocess.TimeoutExpired:
                daemon.kill()
        for node in self.made:
            run("ip", "netns", "delete", self.space(node))
