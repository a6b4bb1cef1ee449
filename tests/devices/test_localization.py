"""Verdicts on benches of independent devices. `localization.py` runs the whole campaign."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from case import DeviceCase, nic


class Verdicts(DeviceCase):
    def assert_passes(self, seeds, *flags):
        done = subprocess.run(
            [sys.executable, "-B", "localization.py", "--rocelab", self.runner.rocelab, "--designs",
             self.runner.designs, "--seeds", seeds, *flags], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_faults_of_each_role_with_and_without_a_trait(self):
        self.assert_passes("4,6,11,16")

    def test_a_slightly_slow_switch_is_not_blamed_beside_a_far_greater_fault(self):
        self.assert_passes("1144")

    def test_a_receiver_that_discards_every_nineteenth_packet_can_be_probed(self):
        self.assert_passes("1064")

    def test_a_coarse_clock_shifts_no_blame_to_the_switch(self):
        self.assert_passes("2029,2055", "--engine", "dpdk", "--tester", "resolution=2us")

    def test_senders_may_use_the_same_qp_number(self):
        with tempfile.TemporaryDirectory() as folder:
            bench, scenario = Path(folder, "bench.toml"), Path(folder, "scenario.toml")
            bench.write_text(self.runner.bench(nic()))
            scenario.write_text("play = 'none'\nflow = [{senders = 2, messages = 5}]\n")
            command = [self.runner.rocelab, "run", scenario, "--bench", bench, "--json"]
            done = subprocess.run(command, capture_output=True, text=True)
        qps = json.loads(done.stdout)["qps"]
        self.assertEqual([(qp["messages"], qp["retransmitted"]) for qp in qps], [(5, 0)] * 2)
