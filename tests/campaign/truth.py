"""What is wrong with a bench, found by `rocelab run` on its true devices and by nothing else."""

import json
import math
import subprocess
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from puzzle import Puzzle, role_of

SEEDS = range(101, 106)
# A symptom starts at 10%, or at an assert's bound. Nothing near either is called ill or well.
CLEARLY_ILL = 1.2
CLEARLY_WELL = 1.04
CLEAR_OF_BOUND = 1.12
# How far an assert's bound lies from the worst run of the expected devices.
ROOM = 1.4


class Unclear(Exception):
    """The puzzle has no plain answer, and is drawn again."""


@dataclass(frozen=True)
class Answer:
    verdict: str
    causes: frozenset[str]


def rocelab(program: Path, *arguments: object) -> Any:
    """Returns the command's JSON, which holds `error` if the command could not be carried out."""
    command = [str(word) for word in (program, *arguments, "--engine", "model", "--json")]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode not in range(4) or not finished.stdout:
        return {"error": f"status {finished.returncode}: {finished.stderr.strip()}"}
    return json.loads(finished.stdout)


def ratio(one: float | None, other: float | None) -> float:
    """Of two figures of which more is worse, and none is worst."""
    if one == other:
        return 1
    if one is None or other == 0:
        return math.inf
    return 0 if other is None else one / other


def costs_of(run: Any) -> dict[str, float | None]:
    totals = run["totals"]
    return {"goodput": 1 / totals["goodput_bps"] if totals["goodput_bps"] else None,
            "fairness": 1 / totals["fairness"] if totals["fairness"] else None,
            "completion": totals["completion_ns"],
            "latency": (totals["latency_ns"] or {}).get("p99")}


class Referee:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.bench = folder / "bench.toml"
        self.scenario = folder / "scenario.toml"
        self.played: dict[tuple[str, str, int], Any] = {}

    def write(self, puzzle: Puzzle) -> None:
        self.bench.write_text(puzzle.bench_text())
        self.scenario.write_text(puzzle.scenario_text())

    def run(self, puzzle: Puzzle, seed: int) -> Any:
        # The bound changes no frame.
        puzzle = replace(puzzle, bound=1)
        key = (puzzle.bench_text(), puzzle.scenario_text(), seed)
        if key not in self.played:
            self.write(puzzle)
            self.played[key] = rocelab(self.program, "run", self.scenario, "--bench", self.bench,
                                       "--seed", seed)
        run = self.played[key]
        if "error" in run or run["outcome"] in ("invalid", "not-met"):
            raise Unclear(run.get("error") or "; ".join(run["problems"]))
        return run

    def bounded(self, puzzle: Puzzle) -> Puzzle:
        """Gives the scenario's assert a bound that the expected devices keep with ease."""
        watch = puzzle.stage.watch
        if watch is None:
            return puzzle
        values = [self.run(puzzle.ideal(), seed)["asserts"][0]["value"] for seed in SEEDS]
        if None in values:
            raise Unclear(f"the expected devices have no {watch.metric}")
        bound = max(values) * ROOM if watch.side == "max" else min(values) / ROOM
        return replace(puzzle, bound=round(bound))

    def symptoms_at(self, puzzle: Puzzle, seed: int) -> set[str]:
        """Empty if the run is clearly well."""
        run, ideal = self.run(puzzle, seed), self.run(puzzle.ideal(), seed)
        watch = puzzle.stage.watch
        if watch is None:
            expected = costs_of(ideal)
            worse = {name: ratio(cost, expected[name]) for name, cost in costs_of(run).items()}
            ill = {name for name, factor in worse.items() if factor > CLEARLY_ILL}
            if ill or max(worse.values()) < CLEARLY_WELL:
                return ill
            raise Unclear("a figure is near 10% worse")
        value = run["asserts"][0]["value"]
        if value is None or (run["outcome"] == "incomplete") != (ideal["outcome"] == "incomplete"):
            raise Unclear("a run with an assert did not complete")
        excess = ratio(value, puzzle.bound) if watch.side == "max" else ratio(puzzle.bound, value)
        if excess > CLEAR_OF_BOUND:
            return {watch.metric}
        if excess < 1 / CLEAR_OF_BOUND or value == 0:
            return set()
        raise Unclear("a figure is near its bound")

    def symptoms(self, puzzle: Puzzle) -> set[str]:
        """Those that every seed shows."""
        common = self.symptoms_at(puzzle, SEEDS[0])
        for seed in SEEDS[1:]:
            found = self.symptoms_at(puzzle, seed)
            if (found or common) and not found & common:
                raise Unclear("the seeds disagree")
            common &= found
        return common

    def answer(self, puzzle: Puzzle) -> Answer:
        """The planted faults, if they are the union of the smallest sets whose restoring cures."""
        symptoms = self.symptoms(puzzle)
        if bool(symptoms) != bool(puzzle.faults):
            raise Unclear("a harmless deviation harms" if symptoms else "the faults do no harm")
        if not symptoms:
            return Answer("healthy", frozenset())

        def is_cured_by(traits: tuple[str, ...]) -> bool:
            left = self.symptoms(puzzle.restored(traits))
            if left and not left & symptoms:
                raise Unclear("one symptom gives way to another")
            return not left

        if not is_cured_by(tuple(puzzle.faults)):
            raise Unclear("a harmless deviation harms")
        causes: set[str] = set()
        for size in range(1, len(puzzle.faults) + 1):
            if not causes:
                causes.update(*filter(is_cured_by, combinations(puzzle.deviations, size)))
        if causes != set(puzzle.faults):
            raise Unclear("the causes are not the planted faults")
        roles = sorted({role_of(trait) for trait in causes})
        interaction = len(roles) > 1 and all(
            is_cured_by(tuple(trait for trait in puzzle.deviations if role_of(trait) != role))
            for role in roles)
        return Answer("interaction" if interaction else "fault", frozenset(causes))
