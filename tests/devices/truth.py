"""What is true of an independent device, in the units of rocelab's JSON.

Times are in nanoseconds, rates in bit/s and sizes in bytes. A set is a sorted list, and the
values past a trait's range are "never" and "unlimited".
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Truth:
    """The true value of one trait. A number that varies lies from `low` to `high`."""

    low: Any = None
    high: Any = None
    # Why no tester could measure the trait from packets. It may then be null, but not wrong.
    unobservable: str = ""

    @property
    def exists(self) -> bool:
        return self.low is not None


def exactly(value: Any, unobservable: str = "") -> Truth:
    return Truth(value, value, unobservable)


def between(low: float, high: float, unobservable: str = "") -> Truth:
    """For a quantity that a habit blurs, such as a timeout on a coarse, free-running timer."""
    return Truth(low, high, unobservable)


def absent(reason: str) -> Truth:
    """For a quantity that the device does not have, such as DCQCN's step in TIMELY."""
    return Truth(unobservable=reason)


@dataclass(frozen=True)
class Device:
    """One device as a bench describes it, with the truth about each trait of its roles."""

    design: str
    link_rate: str
    parameters: dict[str, Any]
    truth: dict[str, Truth]
