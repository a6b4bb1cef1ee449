"""stopping_test.py BUILD: commands stop when told to, and refuse at once what they cannot do."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from shell import Shell

BUILD = Path(sys.argv.pop(1))
IN_PLACE = """
[tester]
interface = "no-such-link"
address = "192.0.2.10"
control = "127.0.0.1"
{}
[receiver]
address = "192.0.2.2"
launch = ["sh", "-c", "touch launched"]
"""


class Stopping(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.shell = Shell(BUILD, self.folder)
        (self.folder / "s.toml").write_text("play = 'sender'\n[[flow]]\n")

    def test_a_signal_ends_a_command_that_checks_for_none(self) -> None:
        os.mkfifo(self.folder / "pipe")
        for line in ("probe pipe", "analyze pipe --out out", "fabric convert pipe -o net.dot"):
            for number in (signal.SIGINT, signal.SIGTERM):
                with self.subTest(line, signal=number), subprocess.Popen(
                        [BUILD / "rocelab", *line.split(), "--json"], cwd=self.folder,
                        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as blocked:
                    # This returns once the command has opened the pipe, which then stays empty.
                    with open(self.folder / "pipe", "wb"):
                        blocked.send_signal(number)
                        said = blocked.communicate(timeout=60)[0]
                    self.assertEqual(blocked.returncode, 3)
                    self.assertEqual(json.loads(said)["error"], "interrupted")
                    self.assertEqual(
                        [path.name for path in self.folder.rglob("*") if path.is_file()],
                        ["s.toml"])

    def test_an_alltoall_past_the_limit_is_refused_before_it_takes_memory(self) -> None:
        said = self.shell.run("ulimit -v 1000000; rocelab fabric simulate hypercube:12 "
                              "--traffic alltoall --routing ecmp 2>&1", (2,))
        self.assertIn("past the limit", said)

    def test_a_link_rate_that_the_engine_lacks_is_refused_before_any_experiment(self) -> None:
        (self.folder / "bench.toml").write_text("[sender]\n[receiver]\nrate = '400Gbps'\n")
        for command in ("probe", "localize", "qualify"):
            said = self.shell.run(f"rocelab {command} bench.toml --out out 2>&1", (2,))
            self.assertIn("lower receiver.rate", said)
            self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_real_traffic_in_place_needs_a_max_rate(self) -> None:
        for keys in ("in_place = true", "gateway = '192.0.2.254'"):
            (self.folder / "bench.toml").write_text(IN_PLACE.format(keys))
            for line in ("probe bench.toml", "qualify bench.toml", "run s.toml --bench bench.toml",
                         "localize bench.toml --scenario s.toml",
                         "sweep s.toml --bench bench.toml --vary seed=1,2"):
                with self.subTest(keys, line=line):
                    self.assertIn(
                        'add the line max_rate = "', self.shell.run(f"rocelab {line} 2>&1", (2,)))
                    self.assertFalse((self.folder / "launched").exists())

    def test_a_dry_run_lists_what_would_be_sent_and_touches_nothing(self) -> None:
        (self.folder / "bench.toml").write_text(
            IN_PLACE.format("gateway = '192.0.2.254'\nmax_rate = '2Gbps'"))
        for line in ("probe bench.toml", "qualify bench.toml --junit j.xml",
                     "localize bench.toml --scenario s.toml"):
            with self.subTest(line):
                plan = json.loads(self.shell.run(f"rocelab {line} --dry-run --json"))
                self.assertEqual((plan["in_place"], plan["max_rate_bps"]), (True, 2e9))
                self.assertAlmostEqual(plan["peak_rate_bps"], 2e9, delta=2e7)
                steps = {step["checks"][0]: step for step in plan["steps"]}
                self.assertIn("ib_write_bw", steps["receiver.ack_delay"]["commands"][0])
                self.assertIn(" -S 3 ", steps["receiver.ack_delay"]["commands"][0])
                self.assertIn("Linux interface", steps["receiver.drain_rate"]["skipped"])
                self.assertCountEqual(os.listdir(self.folder), ["bench.toml", "s.toml"])

    def test_every_experiment_can_be_rehearsed(self) -> None:
        self.shell.run("rocelab init")
        plan = json.loads(self.shell.run("rocelab probe bench.toml --dry-run --json"))
        declared = json.loads(self.shell.run("rocelab traits --json"))["declarations"]
        self.assertCountEqual(
            [check for step in plan["steps"] for check in step["checks"]], declared)


if __name__ == "__main__":
    unittest.main()
