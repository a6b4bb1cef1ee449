"""Draws a puzzle from a seed: a fault, a workload that it hurts, and otherwise sound devices."""

import statistics
from dataclasses import dataclass, field
from typing import Optional, Sequence

from fault import Fault
from nic_habits import Dice
from nic_parameters import value_of
from puzzle import Puzzle
from runner import Runner
from sound_devices import draw_bench
from trait_faults import TRAIT_FAULTS
from trial import WIDEST_LIMIT, Rejected, RunFailed, Trial
from undescribed_faults import UNDESCRIBED_FAULTS

FAULTS = {fault.name: fault for fault in (*TRAIT_FAULTS, *UNDESCRIBED_FAULTS)}
LINK_RATES = {"100Gbps": 7, "50Gbps": 1.5, "25Gbps": 1.5}
# After so many rejections, the next kind of fault is tried.
ATTEMPTS = 8


@dataclass(frozen=True)
class Style:
    """What all the puzzles of a campaign have in common."""

    is_healthy: bool = False
    is_in_place: bool = False
    # If there are any, only the faults of these names are planted.
    names: Sequence[str] = ()
    # If given, the least and the most jitter of a NIC, in nanoseconds.
    jitter: Optional[Sequence[int]] = None

    def allows(self, fault: Fault) -> bool:
        is_possible = not (self.is_in_place and fault.role == "switch")
        return is_possible and (not self.names or fault.name in self.names)

    def fits(self, puzzle: Puzzle) -> bool:
        if (puzzle.bench.load is not None) != self.is_in_place:
            return False
        if puzzle.fault is None or self.is_healthy:
            return puzzle.fault is None and self.is_healthy
        return not self.names or puzzle.fault in self.names


def deal(seed: int, style: Style) -> tuple[list[Fault], bool]:
    """Returns the faults to try in turn, and whether the scenario is to have an assert.

    Seeds take their faults from a shuffled deck, so that a short campaign repeats few of them.
    """
    allowed = [fault for fault in FAULTS.values() if style.allows(fault)]
    deck = [fault for fault in allowed if fault.is_trait == (seed % 2 == 1)] or allowed
    severe = [fault for fault in deck if fault.is_severe]
    turn = (seed - 1) // 2
    has_assert = turn % 4 != 3 or style.is_healthy or not severe
    if not has_assert:
        deck, turn = severe, turn // 4
    elif severe and not style.is_healthy:
        turn -= turn // 4
    cycle, place = divmod(turn, len(deck))
    Dice(f"deck {seed % 2} {has_assert} {cycle}").shuffle(deck)
    return deck[place:] + deck[:place], has_assert


@dataclass
class Drawing:
    """The drawing of one seed's puzzle, and what it has cost."""

    runner: Runner
    seed: int
    style: Style
    cpu_seconds: float = 0.0
    rejections: list[str] = field(default_factory=list)

    def draw(self) -> Puzzle:
        dice = Dice(f"puzzle {self.seed}")
        faults, has_assert = deal(self.seed, self.style)
        for fault in faults:
            for _ in range(ATTEMPTS):
                try:
                    return self._attempt(dice, fault, has_assert)
                except Rejected as objection:
                    self.rejections.append(f"{fault.name}: {objection}")
        raise RunFailed(f"no bench had a clear truth; the last was {self.rejections[-1]}")

    def _attempt(self, dice: Dice, fault: Fault, has_assert: bool) -> Puzzle:
        link_rate = "100Gbps" if fault.is_bulky else dice.pick(LINK_RATES)
        change, workload = fault.plan(dice, value_of(link_rate))
        reads = {flow.verb == "read" for flow in workload.flows}
        if len(reads) > 1 and any("qp" not in event and "packet" not in event
                                  for event in workload.events):
            raise Rejected("an event cannot apply to READs and to other verbs at once")
        load: Optional[float] = round(dice.uniform(0.1, 0.6), 2) if self.style.is_in_place else None
        sound = draw_bench(dice, link_rate, workload, load)
        for role in ("sender", "receiver") if self.style.jitter else ():
            sound = sound.changed(role, {"jitter": dice.time(*self.style.jitter)})
        metrics = dice.sample(workload.metrics, len(workload.metrics))
        traits = fault.accepted_traits(sound, change)
        if traits is None:
            raise Rejected("the change does not show as its trait")

        trial = Trial(self.runner, workload, sound)
        try:
            if self.style.is_healthy:
                evidence = trial.prove_health(metrics[0], dice.uniform(1.3, WIDEST_LIMIT))
            else:
                evidence = trial.prove_fault(fault.role, change, metrics, is_trait=fault.is_trait,
                                             has_assert=has_assert)
        finally:
            self.cpu_seconds += trial.cpu_seconds

        metric = evidence.metric
        scenario = workload.toml(metric.assertion(evidence.limit) if has_assert else None)
        sound_value = metric.quantity(statistics.median(evidence.sound))
        if self.style.is_healthy:
            return Puzzle(sound, scenario, has_assert, str(metric), sound_value)
        return Puzzle(sound.changed(fault.role, change), scenario, has_assert, str(metric),
                      sound_value, metric.quantity(statistics.median(evidence.faulty)), fault.name,
                      fault.role, change, fault.is_trait, traits)
