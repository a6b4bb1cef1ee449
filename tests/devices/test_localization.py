"""Verdicts on benches of independent devices. `localization.py` runs the whole campaign."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from case import DeviceCase, nic


class Verdicts(DeviceCase):
    def test_faults_of_each_role_with_and_without_a_trait(self):
        done = subprocess.run(
            [sys.executable, "-B", "localization.py", "--rocelab", self.runner.rocelab, "--designs",
             self.runner.designs, "--seeds", "4,6,11,16"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_senders_may_use_the_same_qp_number(self):
        with tempfile.TemporaryDirectory() as folder:
            bench, scenario = Path(folder, "bench.toml"), Path(folder, "scenario.toml")
            bench.write_text(self.runner.bench(nic()))
            scenario.write_text("play = 'none'\nflow = [{senders = 2, messages = 5}]\n")
            command = [self.runner.rocelab, "run", scenario, "--bench", bench, "--json"]
            done = subprocess.run(command, capture_output=True, text=True)
        qps = json.loads(done.stdout)["qps"]
        self.assertEqual([(qp["messages"], qp["retransmitted"]) for qp in qps], [(5, 0)] * 2)
