"""outputs_test.py BUILD: no output replaces an input, a kept file or live state."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from shell import ROOT, Shell

BUILD = Path(sys.argv.pop(1))

# Every command that reads a file or writes one by a flag. {name} is an input of that name in the
# folder, and [flag] is an output flag. --out is tried on each, with every name that it may write.
COMMANDS = """
probe {bench.toml} receiver.ack_delay [--waves]
probe {twin.toml} receiver.ack_delay --engine model
localize {bench.toml} --scenario {losses.toml} [--waves]
localize {bench.toml} --capture {tap.pcap} [--waves]
qualify {bench.toml} --quick --baseline {baseline.json} --waivers {waivers.toml} [--junit] [--waves]
qualify {bench.toml} --quick --profile {profile.toml} --scenario {losses.toml} [--junit] [--waves]
run {scenario.toml} --bench {bench.toml} [--tap] [--waves]
sweep {scenario.toml} --bench {bench.toml} --vary seed=1,2 --engine model [--output]
capture {bench.toml} --scenario {losses.toml} --engine model [--output]
reproduce {tap.pcap} --bench {bench.toml} --engine model [--output]
doctor {bench.toml} [--waves]
analyze {tap.pcap}
compare {baseline.json} {fingerprint.json}
fabric describe {net.graphml}
fabric compare {net.graphml} --jobs {jobs.toml} --costs {costs.toml}
fabric convert {net.graphml} --to dot [--output]
fabric convert {flows.csv} --topology {net.graphml} --to hpcc-flows [--output]
fabric alltoall {net.graphml}
fabric simulate {net.graphml} --flows {flows.csv}
fabric simulate {net.graphml} --jobs {jobs.toml}
fabric routes {net.graphml}
fabric break {net.graphml} --sample 1
fabric export {net.graphml} --flows {flows.csv} [--output]
fabric export {net.graphml} --jobs {jobs.toml} [--output]
fabric deploy {net.graphml} --profile {baseline.json} [--output]
fabric check {plan.json} --lldp {lldp.csv}
fabric migrate {net.graphml} zcube:4,2 --flows {flows.csv} [--output]
ston simulate --trace {jobs.csv} --state-at a --supernodes 2 [--output] [--events]
ston compare {jobs.csv} --seeds 0 --supernodes 2
ston plan {cluster.json} --leave train-7 --dry-run
ston export {cluster.json} --gpu 0 [--output]
""".strip().splitlines()
# These read nothing. Their -o refuses any path that holds something.
WITHOUT_INPUTS = {"init", "examples", "fabric templates"}
# Every engine's command takes --waves, but these trace nothing.
WITHOUT_WAVES = {"sweep", "capture", "reproduce"}
OUT_NAMES = {"qualify": ["junit.xml", "checkpoint.json"], "probe": ["checkpoint.json"],
             "localize": ["checkpoint.json", "scenario.toml"], "run": ["tap.pcap"],
             "sweep": ["sweep.csv"], "capture": ["capture.pcap"], "reproduce": ["scenario.toml"],
             "fabric convert": ["fabric.graphml"], "fabric export": ["scenario.toml"],
             "fabric migrate": ["migration.csv"], "ston export": ["scenario.toml"],
             "ston simulate": ["events.jsonl", "state.json"]}


def name_of(line: str) -> str:
    words = line.split()
    return " ".join(words[:2] if words[0] in ("fabric", "ston") else words[:1])


def contents_of(folder: Path) -> dict[str, bytes]:
    return {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Outputs(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "tests/releases/0.1", self.folder, dirs_exist_ok=True)
        self.shell = Shell(BUILD, self.folder)
        self.shell.run(
            "rocelab run losses.toml --bench slow-bench.toml --tap tap.pcap && "
            "cp site/plan.json . && rocelab fabric convert fat-tree:4 -o net.graphml")
        shutil.copy(ROOT / "templates/costs.toml", self.folder)
        for name, text in {
            "twin.toml": "[receiver]\nmodel = 'fingerprint.json'\n",
            "flows.csv": "source,destination,bytes\n0,5,1000000\n",
            "jobs.csv": "job_id,gpu_num,submit_time,run_s\na,70,0,1\n",
            "jobs.toml": "[[job]]\ngpus = 8\n[[job.step]]\npattern = 'alltoall'\nsize = '1MB'\n",
            "lldp.csv": "node,port,peer,peer_port\ngpu0,eth1,level0-0,eth1\n",
        }.items():
            (self.folder / name).write_text(text)

    def refused(self, line: str, cause: str = "") -> None:
        """The command gives status 2 and a message about an output, and changes no file."""
        before = contents_of(self.folder)
        message = self.shell.run(f"rocelab {line} 2>&1", (2,))
        self.assertRegex(message, cause or "would be (written over|lost)")
        self.assertEqual(contents_of(self.folder), before, line)

    def test_the_table_has_every_output_flag(self) -> None:
        overview = self.shell.run("rocelab help")
        for name in re.findall(r"^  rocelab ([a-z]+(?: [a-z]+)?)", overview, re.M):
            usage = self.shell.run(f"rocelab {name} --help")
            flags = set(
                re.findall(r"(--(?:output|tap|waves|junit|events)) ", usage.split("example:")[0]))
            tried = {flag for line in COMMANDS if name_of(line) == name
                     for flag in re.findall(r"\[(.*?)\]", line)}
            if name not in WITHOUT_INPUTS:
                self.assertEqual(
                    flags - ({"--waves"} if name in WITHOUT_WAVES else set()), tried, name)

    def test_no_flag_replaces_an_input_under_any_name(self) -> None:
        for line in COMMANDS:
            flags = re.findall(r"\[(.*?)\]", line)
            command = re.sub(r"[{}]| \[.*?\]", "", line)
            for name in re.findall("{(.*?)}", line):
                self.shell.run(f"ln -sf {name} soft && ln -f {name} hard && ln -sfn . here")
                for flag in flags:
                    # ston simulate needs a place for its state, whichever flag is tried.
                    state = " -o new.json" if flag == "--events" else ""
                    for alias in (name, "soft", "hard", f"here/{name}"):
                        with self.subTest(command, flag=flag, alias=alias):
                            self.refused(f"{command} {flag} {alias}{state}")

    def test_out_replaces_no_input_under_any_name(self) -> None:
        for line in COMMANDS:
            command = re.sub(r"[{}]| \[.*?\]", "", line)
            outputs = ["result.json", "report.html", *OUT_NAMES.get(name_of(line), [])]
            if "--capture" not in line and name_of(line) == "localize":
                outputs.remove("scenario.toml")
            inputs = re.findall("{(.*?)}", line) + ["fingerprint.json"] * ("twin" in line)
            for name in inputs:
                for output in outputs:
                    for link in (os.symlink, os.link):
                        with self.subTest(command, input=name, output=output, link=link.__name__):
                            shutil.rmtree(self.folder / "out", ignore_errors=True)
                            (self.folder / "out").mkdir()
                            link(self.folder / name, self.folder / "out" / output)
                            self.refused(f"{command} --out out")

    def test_a_baseline_in_the_results_folder_survives(self) -> None:
        self.shell.run("mkdir results && cp baseline.json results/result.json")
        self.refused(
            "qualify slow-bench.toml --engine model --baseline results/result.json --out results")
        self.refused("compare results/result.json fingerprint.json --out results")
        self.refused("analyze - --out results < results/result.json")
        before = contents_of(self.folder)
        for line in ("qualify bench.toml", "run scenario.toml"):
            self.shell.run(f"rocelab {line} --dry-run --out results")
        self.assertEqual(contents_of(self.folder), before)

    def test_a_kept_file_that_is_no_input_survives_an_output_of_another_kind(self) -> None:
        for kept in ("slow-bench.toml", "losses.toml", "waivers.toml", "card.calibration.toml",
                     "baseline.json", "cluster.json", "plan.json", "sweep.csv.progress"):
            self.refused(f"run scenario.toml --tap {kept}")
        self.refused("qualify bench.toml --junit tap.pcap")
        (self.folder / "unfinished.toml").write_text("[receiver]\nnak_delay =\n")
        for bench in ("bench.toml", "unfinished.toml"):
            self.refused(f"reproduce tap.pcap -o {bench}")
        for command in WITHOUT_INPUTS:
            self.refused(f"{command} -o bench.toml")

    def test_two_outputs_cannot_share_a_file(self) -> None:
        self.refused("run scenario.toml --tap same --waves ./same", "written twice")
        self.refused("run scenario.toml --tap out/result.json --out out", "written twice")
        self.refused(
            "sweep scenario.toml --vary seed=1,2 -o out/report.html --out out", "written twice")

    def test_a_rerun_replaces_its_own_scenario_but_not_an_edited_one(self) -> None:
        line = "localize slow-bench.toml --engine model --capture tap.pcap --out"
        self.refused(f"{line} .", "scenario.toml is a scenario")
        for seed in (1, 2):
            self.shell.run(f"rocelab {line} out --seed {seed}", (1,))
        self.shell.run("sed -i '1i # Our incident of Tuesday.' out/scenario.toml")
        self.refused(f"{line} out", "scenario.toml is a scenario")

    def test_a_state_with_running_jobs_is_replaced_only_by_itself(self) -> None:
        line = "ston simulate --trace jobs.csv --state-at a --supernodes 2 -o"
        self.refused(f"{line} cluster.json", "running jobs")
        self.shell.run(f"rocelab {line} kept.json && rocelab {line} kept.json")

    def test_ston_plan_on_a_full_disk_prints_one_error_and_keeps_the_state(self) -> None:
        # The larger state fills the stream's buffer, so that the write fails before the flush.
        self.shell.run(
            "rocelab ston init large.json && rocelab ston plan large.json --arrive a --gpus 900")
        for state in ("cluster.json", "large.json"):
            before = contents_of(self.folder)
            said = self.shell.run(
                f"ulimit -f 1; rocelab ston plan {state} --arrive b --gpus 8 --json", (3,))
            self.assertIn("was not written", json.loads(said)["error"])
            self.assertEqual(contents_of(self.folder), before)

    def test_closed_streams_put_nothing_into_the_files(self) -> None:
        for closed in (">&-", "2>&-", "<&- >&- 2>&-"):
            self.shell.run(
                f"rocelab qualify slow-bench.toml --engine model --quick --out out {closed}", (1,))
            self.assertEqual(
                json.loads((self.folder / "out/result.json").read_text())["verdict"], "fault")
        self.shell.run("rocelab traits >&-", (3,))

    def test_a_run_has_its_folder_to_itself_and_keeps_its_checkpoint(self) -> None:
        line = "qualify bench.toml --engine model --soak 3600s --out out"
        with subprocess.Popen([BUILD / "rocelab", *line.split()], cwd=self.folder,
                              stdout=subprocess.DEVNULL) as first:
            try:
                while not (self.folder / "out/checkpoint.json").exists():
                    self.assertIsNone(first.poll())
                    time.sleep(0.02)
                self.assertIn("another run", self.shell.run("rocelab traits --out out 2>&1", (2,)))
            finally:
                first.kill()
        self.shell.run("rm -f out/*.part")
        self.refused(line, "add --resume")
        self.shell.run(
            "rocelab probe bench.toml receiver.ack_delay --engine model --out out --resume")
        self.assertTrue((self.folder / "out/checkpoint.json").exists())


if __name__ == "__main__":
    unittest.main()
