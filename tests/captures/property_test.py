"""Tests rocelab analyze on simulated traffic with a known truth, captured in random ways.

No finding may be false, and every planted anomaly must be found or be undecidable.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from capture import Capture
from oracle import Oracle, describe
from scenario import ANOMALIES, HARMLESS, Scenario
from simulation import Simulation

COLUMNS = ("seeds", "found", "clean", "undecidable", "missed", "error", "false")


class Result(NamedTuple):
    planted: str
    outcome: str
    falsehoods: int
    failed: bool
    line: str


def judge(program: Path, capture: Capture, arguments: list[str],
          folder: Path) -> tuple[str, list[str], str]:
    """Returns the outcome, the false statements, and a summary of what analyze said."""
    try:
        run = subprocess.run([program, "analyze", *arguments, "--json"], cwd=folder,
                             capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        return "error", [], "no result within 60 s"
    if run.returncode not in (0, 1, 3) or not run.stdout:
        return "error", [], f"exit status {run.returncode}: {' '.join(run.stderr.split())[:200]}"
    report = json.loads(run.stdout)
    oracle = Oracle(capture, report, run.returncode)
    findings = ", ".join(map(describe, report["findings"])) or "nothing"
    return oracle.outcome(), list(oracle.falsehoods()), findings


def run_seed(program: Path, keep: Path | None, verbose: bool, seed: int) -> Result:
    # Each stage has its own generator, so that a change to one leaves the others' draws alone.
    scenario = Scenario(Random(f"scenario {seed}"))
    simulation = Simulation(scenario, Random(f"simulation {seed}"))
    capture = Capture(simulation, Random(f"capture {seed}"))
    victim = simulation.network.victim
    victim_text = (f"; victim: {victim.kind} to QP {victim.qp:#x}, PSN {victim.psn}, passed links "
                   f"{list(victim.sightings)}" if victim else "")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arguments = capture.write(folder)
        outcome, falsehoods, reported = judge(program, capture, arguments, folder)
        failed = bool(falsehoods) or outcome in ("missed", "error")
        verdict = "; ".join([outcome, *(f"FALSE {text}" for text in falsehoods)])
        line = (f"seed {seed}: {verdict} | planted: {scenario}{victim_text} | captured: {capture} "
                f"| reported: {reported}")
        if keep and (failed or verbose):
            (folder / "truth.txt").write_text(
                line.replace(" | ", "\n") + f"\nrocelab analyze {' '.join(arguments)}\n")
            shutil.copytree(folder, keep / str(seed), dirs_exist_ok=True)
    return Result(scenario.planted, outcome, len(falsehoods), failed, line)


def seed_list(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        seeds += range(int(first), int(last or first) + 1)
    if not seeds:
        raise ValueError(text)
    return seeds


def print_totals(results: list[Result]) -> None:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        for name in (result.planted, "total"):
            rows[name].update({"seeds": 1, result.outcome: 1, "false": result.falsehoods})
    print(f"{'planted':24}" + "".join(f"{column:>12}" for column in COLUMNS))
    for name in (*ANOMALIES, *HARMLESS, "total"):
        if name in rows:
            print(f"{name:24}" + "".join(f"{rows[name][column]:12}" for column in COLUMNS))


def main() -> int:
    default_count = min(1000, 150 * max(1, int(os.environ.get("ROCELAB_CAMPAIGN") or 1)))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rocelab", type=Path)
    parser.add_argument("--seeds", type=seed_list, default=f"1-{default_count}",
                        help="as in 1-1000 or 7,40-45; by default 150 times ROCELAB_CAMPAIGN")
    parser.add_argument("--jobs", type=int, default=1, help="seeds to run at once")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="save the files of each printed seed in DIR/SEED")
    parser.add_argument("--verbose", action="store_true", help="print passing seeds too")
    options = parser.parse_args()
    run = partial(run_seed, options.rocelab.resolve(), options.keep, options.verbose)
    results = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for result in pool.map(run, options.seeds):
            results.append(result)
            if result.failed or options.verbose:
                print(result.line, flush=True)
    print_totals(results)
    failures = sum(result.failed for result in results)
    print(f"{failures} of {len(results)} seeds failed.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
