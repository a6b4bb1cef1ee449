"""release_test.py PROGRAM: opens what release 0.1 stored, and looks for its JSON keys."""

import json
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from json_keys import keys_of, run

PROGRAM = Path(sys.argv.pop(1)).resolve()


class Release01(unittest.TestCase):
    def setUp(self) -> None:
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = shutil.copytree(Path(__file__).with_name("0.1"), scratch / "release")

    def rocelab(self, line: str, status: int = 0) -> Any:
        found, document = run(PROGRAM, self.folder, line)
        self.assertEqual(found, status, f"{line}: {document.get('error')}")
        return document

    def stored(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text())

    def test_every_command_keeps_its_status_and_keys(self) -> None:
        for line, then in self.stored("keys.json").items():
            with self.subTest(line):
                keys = set(keys_of(self.rocelab(line, then["status"])))
                self.assertEqual(set(then["keys"]) - keys, set())

    def test_a_bench_and_a_scenario_play(self) -> None:
        totals = self.rocelab("run scenario.toml --bench bench.toml --engine model")["totals"]
        self.assertEqual((totals["messages"], totals["dropped"]), (20, 1))

    def test_a_bench_of_real_hosts_opens(self) -> None:
        (self.folder / "one.toml").write_text("play = 'sender'\n[[flow]]\n")
        plan = self.rocelab("run one.toml --bench routed-bench.toml --dry-run")
        self.assertTrue(plan["commands"][0].startswith("ssh host-b ib_write_bw"))

    def test_a_fingerprint_makes_a_twin_with_all_its_traits(self) -> None:
        (self.folder / "twin.toml").write_text(
            "[sender]\nmodel = 'fingerprint.json'\n[receiver]\nmodel = 'fingerprint.json'\n")
        twin = self.rocelab("probe twin.toml --engine model")
        (self.folder / "twin.json").write_text(json.dumps(twin))
        rows = self.rocelab("compare fingerprint.json twin.json")["comparisons"]
        self.assertLessEqual(set(self.stored("fingerprint.json")["traits"]),
                             {row["trait"] for row in rows if row["result"] == "same"})

    def test_a_baseline_passes_its_own_devices_and_fails_others(self) -> None:
        self.rocelab("qualify bench.toml --engine model --baseline baseline.json")
        slow = self.rocelab("qualify slow-bench.toml --engine model --baseline baseline.json", 1)
        self.assertEqual([cause["trait"] for cause in slow["causes"]],
                         ["sender.nak_reaction", "receiver.cnp_interval"])

    def test_a_baseline_whose_ecn_kmin_was_not_reached_passes_the_same_switch(self) -> None:
        self.assertEqual(self.stored("small-switch.json")["traits"]["switch.ecn_kmin"]["value"],
                         "never")
        self.rocelab("qualify small-switch.toml --engine model --baseline small-switch.json")

    def test_a_baseline_of_unknown_behaviour_passes_the_same_sender(self) -> None:
        self.rocelab("qualify modern-sender.toml --engine model --baseline modern-sender.json")
        (self.folder / "plain.toml").write_text("[sender]\n")
        plain = self.rocelab("qualify plain.toml sender.recovery --engine model "
                             "--baseline modern-sender.json", 1)
        self.assertEqual(plain["causes"][0]["trait"], "sender.recovery")

    def test_a_profile_and_waivers_apply(self) -> None:
        self.rocelab("qualify slow-bench.toml receiver --engine model --profile profile.toml")
        checks = self.rocelab(
            "qualify slow-bench.toml receiver --engine model --waivers waivers.toml")["checks"]
        self.assertEqual([check["trait"] for check in checks if check["result"] == "waived"],
                         ["receiver.cnp_interval"])

    def test_a_cluster_state_keeps_its_job(self) -> None:
        self.assertEqual(self.rocelab("ston plan cluster.json --arrive b --gpus 8")["free_gpus"],
                         64 - 24 - 8)
        self.assertEqual(self.rocelab("ston plan cluster.json --leave train-7")["free_gpus"], 56)

    def test_a_deployment_plan_checks_its_configurations(self) -> None:
        self.rocelab("fabric check site")
        config = self.folder / "site/configs/gpu0/frr.conf"
        config.write_text(config.read_text().replace("router bgp ", "router bgp 1"))
        self.rocelab("fabric check site", 1)

    def test_a_sweep_resumes_from_its_journal(self) -> None:
        journal = self.folder / "sweep.csv.progress"
        # A figure that no run gives shows that the stored point is kept, and not measured again.
        journal.write_text(journal.read_text().replace('"cnps":0', '"cnps":12345'))
        # The status is 1 because two QPs outlast the scenario's duration.
        self.rocelab("sweep swept.toml --engine model --vary flow.mtu=4096,2048,1024,512,256 "
                     "--vary flow.qps=1,2 -o sweep.csv --resume", 1)
        rows = (self.folder / "sweep.csv").read_text().splitlines()[1:]
        self.assertEqual([",12345," in row for row in rows], [True] + [False] * 9)


if __name__ == "__main__":
    unittest.main()
