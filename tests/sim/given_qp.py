"""given_qp.py ROCELAB FOLDER LAUNCH...: has rocelab write to a QP that only its bench names.

This script is the user's own program. It gets a QP from perftest in a guest, and connects it as a
dry run says.
"""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

rocelab, folder, launch = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
scenario, bench = folder / "scenario.toml", folder / "bench.toml"
scenario.write_text("play = 'sender'\n"
                    "flow = [{messages = 5, message_size = '8B', timeout_code = 21}]")
run = [rocelab, "run", str(scenario), "--bench", str(bench), "--json"]


def write_bench(qp: str) -> None:
    bench.write_text("tester = {interface = 'tester0', address = '192.0.2.10'}\n"
                     f"receiver = {{address = '192.0.2.1', qp = {{{qp}}}}}")


write_bench("number = 2")
advice = json.loads(subprocess.check_output([*run, "--dry-run"]))["commands"][0]
_, qp, psn, rkey, address = (int(number, 16) for number in re.findall("0x[0-9a-f]+", advice))
gid = "00:" * 10 + "ff:ff:c0:00:02:0a"
key = f"0000:0001:{qp:06x}:{psn:06x}:{rkey:08x}:{address:016x}:{gid}:00000000:\0".encode()

# rocelab is not yet running to answer ARP.
neighbour = "192.0.2.10 lladdr 02:72:c0:00:02:0a dev eth0 nud reachable"
subprocess.check_call([*launch, f"/opt/bin/ip neigh replace {neighbour}"])
with socket.create_server(("192.0.2.254", 0)) as server:
    command = f"ib_write_bw -F -d rxe0 -x 1 --reversed -p {server.getsockname()[1]} 192.0.2.254"
    perftest = subprocess.Popen([*launch, command], stdout=subprocess.DEVNULL)
    try:
        server.settimeout(60)
        peer = server.accept()[0]
        for size in 16, 4, 4, 2:
            peer.send(peer.recv(size))
        for _ in range(3):
            fields = peer.recv(len(key)).decode().split(":")
            peer.send(key)
        write_bench(f"number = 0x{fields[2]}, rkey = 0x{fields[4]}, buffer = 0x{fields[5]}")
        sys.exit(subprocess.call(run))
    finally:
        perftest.terminate()
