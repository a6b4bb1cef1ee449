"""Establishes, with `rocelab run` alone, that a planted fault and nothing else hurts a workload."""

import math
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Sequence

from bench import DESIGNS, Bench, Table
from runner import Runner, execute
from workload import COMPLETION, THROUGHPUT, Metric, Workload

# How many times worse a fault must make its metric, with an assert and without one.
CLEAR_HARM = 1.6
SEVERE_HARM = 3.0
# An assert lies at most this factor from the sound value.
WIDEST_LIMIT = 2.0
# No run may come closer to the assert than this factor.
MARGIN = 1.05
# Without an assert, the sound bench must be within this share of the default one.
USUAL_SHARE = 0.1
# `localize` plays five seeds, and a sound bench must pass on each.
SOUND_SEEDS = (1, 2, 3, 4, 5)
FAULTY_SEEDS = (1, 2, 3)


class Rejected(Exception):
    """The truth about this bench is not clear, so another must be drawn."""


class RunFailed(Exception):
    """`rocelab run` crashed, hung or refused its input."""


@dataclass
class Evidence:
    """The costs of the runs so far, from which the assert's limit follows."""

    metric: Metric
    sound: list[float]
    # Empty if no fault is planted.
    faulty: list[float] = field(default_factory=list)
    widest_limit: float = WIDEST_LIMIT
    # Of the benches on which some devices have default parameters.
    must_pass: list[float] = field(default_factory=list)
    must_fail: list[float] = field(default_factory=list)

    @property
    def harm(self) -> float:
        return min(self.faulty, default=math.inf) / max(self.sound)

    @property
    def limit(self) -> float:
        return min(max(self.sound) * math.sqrt(self.harm),
                   self.widest_limit * statistics.median(self.sound))

    def is_clear(self, least_harm: float) -> bool:
        if math.isinf(max(self.sound)) or self.harm < least_harm:
            return False
        return (max(self.sound + self.must_pass) * MARGIN <= self.limit
                <= min(self.faulty + self.must_fail, default=math.inf) / MARGIN)


class Trial:
    """The runs of one workload. Each check raises Rejected as soon as a run speaks against it."""

    def __init__(self, runner: Runner, workload: Workload, sound: Bench) -> None:
        self._runner = runner
        self._workload = workload
        self._sound = sound
        self._least_harm = CLEAR_HARM
        self.cpu_seconds = 0.0

    def prove_health(self, metric: Metric, slack: float) -> Evidence:
        """Checks that the sound bench passes an assert that lies `slack` times from its value."""
        evidence = Evidence(metric, [metric.cost(self._play_sound(1))], widest_limit=slack)
        self._clear_sound_devices(evidence)
        return evidence

    def prove_fault(self, role: str, change: Table, metrics: Sequence[Metric], *, is_trait: bool,
                    has_assert: bool) -> Evidence:
        """Takes the first of the `metrics` that the change hurts."""
        faulty = self._sound.changed(role, change)
        self._least_harm = CLEAR_HARM if has_assert else SEVERE_HARM
        evidence = self._find_harm(
            faulty, [metric for metric in metrics if has_assert or metric in THROUGHPUT])
        if not has_assert:
            usual = evidence.metric.cost(self._play(self._sound.keeping()))
            if not abs(evidence.sound[0] / usual - 1) <= USUAL_SHARE:
                raise Rejected("the sound bench is unlike the default one")
        self._add(evidence, evidence.must_fail, self._play(faulty.keeping(role)),
                  "the fault is harmless beside default devices")
        if is_trait:
            # Otherwise another habit of the same device could be as good a cause.
            alone = self._sound.keeping().changed(role, change)
            self._add(evidence, evidence.must_fail, self._play(alone),
                      "the fault is harmless without the device's habits")
        self._clear_sound_devices(evidence)
        for seed in FAULTY_SEEDS[1:]:
            self._add(evidence, evidence.faulty, self._play(faulty, seed),
                      "the harm depends on the seed")
        return evidence

    def _find_harm(self, faulty: Bench, metrics: Sequence[Metric]) -> Evidence:
        before, after = self._play_sound(1), self._play(faulty)
        # A run that fails early may still have a good goodput.
        for metric in metrics if after["outcome"] == "complete" else [COMPLETION]:
            evidence = Evidence(metric, [metric.cost(before)], [metric.cost(after)])
            if evidence.is_clear(self._least_harm):
                return evidence
        raise Rejected("the fault does too little harm")

    def _clear_sound_devices(self, evidence: Evidence) -> None:
        for role in DESIGNS:
            self._add(evidence, evidence.must_pass, self._play(self._sound.keeping(role)),
                      f"the sound {role} fails beside default devices")
        for seed in SOUND_SEEDS[1:]:
            self._add(evidence, evidence.sound, self._play_sound(seed),
                      "the sound bench depends on the seed")

    def _add(self, evidence: Evidence, costs: list[float], result: dict[str, Any],
             objection: str) -> None:
        costs.append(evidence.metric.cost(result))
        if not evidence.is_clear(self._least_harm):
            raise Rejected(objection)

    def _play_sound(self, seed: int) -> dict[str, Any]:
        result = self._play(self._sound, seed)
        if result["outcome"] != "complete":
            raise Rejected("the sound bench does not complete")
        is_lossy = any(event["action"] == "drop" for event in self._workload.events)
        if not is_lossy and result["totals"]["retransmitted"]:
            raise Rejected("the sound bench loses packets")
        return result

    def _play(self, bench: Bench, seed: int = 1) -> dict[str, Any]:
        runner = self._runner
        with tempfile.TemporaryDirectory(prefix="rocelab-trial-") as folder:
            scenario_file, bench_file = Path(folder, "scenario.toml"), Path(folder, "bench.toml")
            scenario_file.write_text(self._workload.toml())
            bench_file.write_text(bench.toml(runner.designs))
            run = execute([str(runner.rocelab), "run", str(scenario_file), "--bench",
                           str(bench_file), "--engine", runner.engine, "--seed", str(seed),
                           "--json"], runner.timeout)
        self.cpu_seconds += run.cpu_seconds
        if run.error:
            raise RunFailed(run.error)
        if run.document["outcome"] not in ("complete", "incomplete"):
            raise Rejected(f"a run is {run.document['outcome']}")
        return run.document
