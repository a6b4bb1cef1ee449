"""pages_test.py BUILD [PICTURES]: opens every kind of report in Chromium, with no network."""

import collections
import os
import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as xml
from pathlib import Path

from shell import Shell

NASTY = "=1+1</script><script>console.error(1)</script><img src=x>$(touch ran)`touch ran`"
SLOW = "examples/gallery/slow-resend"
MODEL = "--engine model"

# The least of each kind of picture that a page must have.
REPORTS: dict[str, dict[str, int]] = {
    f"localize {SLOW}/bench.toml --scenario {SLOW}/scenario.toml {MODEL}": {"ladder": 1, "bars": 4},
    f"probe examples/healthy.toml switch {MODEL}": {"curves": 1},
    f"qualify nasty.toml --quick {MODEL}": {"ladder": 1, "bars": 1},
    "compare 0/result.json 2/result.json": {"bars": 1},
    f"run examples/one-loss.toml {MODEL}": {"ladder": 2, "curves": 4, "bars": 1},
    f"run examples/incast.toml {MODEL}": {"ladder": 1, "curves": 3},
    "analyze 4/tap.pcap": {"ladder": 2, "curves": 2},
    "reproduce 4/tap.pcap": {"ladder": 2},
    f"sweep examples/one-loss.toml --vary flow.mtu=256..1024:x2 {MODEL} "
    "--vary receiver.nak_delay=2us,20us": {"curves": 3},
    f"doctor examples/healthy.toml {MODEL}": {},
    "fabric describe zcube:128,2": {"space": 1},
    "fabric simulate torus:12x12 --flows nasty.csv": {"space": 1, "map": 2, "curves": 1},
    "fabric simulate hypercube:6 --traffic permutation": {"space": 1, "map": 6},
    "fabric simulate fat-tree:8 --traffic permutation --routing ecmp --fail core0@1ms": {"map": 6},
    "fabric compare --gpus 256": {"bars": 4},
    "fabric break zcube:4,2": {"curves": 1},
    "fabric migrate fat-tree:4 zcube:4,2": {"bars": 1},
    "ston simulate --trace jobs.csv --supernodes 12": {"space": 1, "map": 2, "curves": 2},
    "ston simulate --synthetic uniform --jobs 60": {"map": 2},
    "ston compare jobs.csv --seeds 0 --supernodes 12": {"bars": 2},
}


def chromium(folder: Path, page: Path, flag: str) -> subprocess.CompletedProcess[str]:
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    return subprocess.run(
        ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr", *sandbox,
         f"--user-data-dir={folder / 'browser'}", "--window-size=1200,1500", flag, page.as_uri()],
        capture_output=True, text=True, check=True, timeout=120)


def check_page(folder: Path, page: Path, command: str, wanted: dict[str, int]) -> None:
    assert page.stat().st_size < 1_500_000, command
    opened = chromium(folder, page, "--dump-dom")
    assert "CONSOLE" not in opened.stderr, opened.stderr
    markup = re.sub(r"<script.*?</script>", "", opened.stdout, flags=re.DOTALL)
    drawn = collections.Counter(re.findall(r'<figure data-kind="(\w+)"', markup))
    assert all(drawn[kind] >= count for kind, count in wanted.items()), (command, drawn)
    assert not drawn or 'data-drawn="all"' in markup, command
    assert "<img" not in markup and f"rocelab {command}" in markup, command
    assert "nasty" not in command or "&lt;script&gt;" in markup, command


def write_inputs(folder: Path) -> None:
    (folder / "nasty.toml").write_text(f"[[receiver]]\nname = '{NASTY}'\ncnp_interval = '50us'\n")
    rows = "".join(f"{gpu},{gpu * 7 % 143 + 1},1000000,{NASTY}{gpu % 2}\n" for gpu in range(100))
    (folder / "nasty.csv").write_text("source,destination,bytes,job\n" + rows)
    rows = "".join(f"{NASTY}{job},{40 * job},{100 * job},450\n" for job in range(1, 9))
    (folder / "jobs.csv").write_text("job_id,gpu_num,submit_time,run_s\n" + rows)


def main(build: Path, pictures: str = "") -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shell = Shell(build, folder)
        shell.run("rocelab examples")
        write_inputs(folder)
        for number, (command, wanted) in enumerate(REPORTS.items()):
            shell.run(f"rocelab {command} --out {number}", (0, 1, 3))
            page = folder / str(number) / "report.html"
            if pictures:
                chromium(folder, page, f"--screenshot={Path(pictures).resolve()}/{number}.png")
            check_page(folder, page, command, wanted)
        suites = xml.parse(folder / "2/junit.xml").iter()
        assert any(NASTY in value for element in suites for value in element.attrib.values())
        shell.run("rocelab fabric convert nasty.csv -o again.csv")
        assert ",=" not in (folder / "again.csv").read_text().replace('"', "")
        assert not (folder / "ran").exists()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
