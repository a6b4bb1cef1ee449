"""A kind of fault that can be planted in one device, and the traits that may be blamed for it."""

from dataclasses import dataclass
from typing import Callable, Iterator, Optional

import nic_truth
import switch_truth
from bench import Bench, Table
from nic_habits import Dice
from nic_parameters import Nic
from random_nic import is_measurable
from workload import Workload

# The parameters to change, and a workload that suffers from that.
Plan = tuple[Table, Workload]
# It takes the link's rate in bit/s.
Planner = Callable[[Dice, float], Plan]

# As in docs/traits.md. A trait comes after those from which it follows.
DERIVED_FROM = {
    "sender.min_timeout": {"sender.ack_timeout", "sender.timeout_rule"},
    "sender.give_up_time": {"sender.ack_timeout", "sender.timeout_backoff", "sender.retry_count"},
    "sender.congestion_signals": {"sender.cnp_reaction"},
    "sender.ack_request_interval": {"sender.congestion_signals", "sender.congestion_limit",
                                    "sender.cnp_reaction"},
    "receiver.reorder_window": {"receiver.out_of_order"},
}


@dataclass(frozen=True)
class Fault:
    name: str
    role: str
    plan: Planner
    # Whether a trait describes it.
    is_trait: bool
    # That trait; or for an undescribed fault, one whose definition it touches, if there is one.
    trait: Optional[str]
    # Whether it can make a whole run three times slower, and so needs no assert.
    is_severe: bool
    # Whether its workload must fill megabytes, which takes too long below 100 Gb/s.
    is_bulky: bool

    def accepted_traits(self, sound: Bench, change: Table) -> Optional[list[str]]:
        """Returns None if the change fails to move the trait, or moves one out of its range."""
        if not self.is_trait:
            return [self.trait] if self.trait else []
        truth_of = switch_truth.truth_of if self.role == "switch" else nic_truth.truth_of
        parameters, link_rate = sound.parameters[self.role], sound.link_rate
        before, after = truth_of(parameters, link_rate), truth_of(parameters | change, link_rate)
        if self.role != "switch" and not is_measurable(Nic(parameters | change, link_rate), after):
            return None
        traits = {name for name, old in before.items() if name.startswith(self.role)
                  and (old.low, old.high) != (after[name].low, after[name].high)}
        if self.trait not in traits:
            return None
        for derived, sources in DERIVED_FROM.items():
            if traits & sources:
                traits.add(derived)
        return sorted(traits)


class Catalogue:
    """Collects faults from the functions that plan them, each of which gives its fault its name."""

    def __init__(self, are_traits: bool) -> None:
        self._are_traits = are_traits
        self._faults: list[Fault] = []

    def __iter__(self) -> Iterator[Fault]:
        return iter(self._faults)

    def add(self, role: str, trait: str = "", *, severe: bool = True,
            bulky: bool = False) -> Callable[[Planner], Planner]:
        def register(plan: Planner) -> Planner:
            self._faults.append(Fault(plan.__name__, role, plan, self._are_traits,
                                      f"{role}.{trait}" if trait else None, severe, bulky))
            return plan

        return register
