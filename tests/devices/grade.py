"""The rules by which a measured trait is judged against the truth about a device.

| Grade | When |
|---|---|
| right | The value is within the trait's tolerance of the truth's nearest end |
| loose | The value is out of tolerance, but its interval holds the truth |
| wrong | The interval misses the truth too, or the device does not have the trait |
| null  | There is no value |
"""

import enum
import math
import re
from dataclasses import dataclass
from typing import Any, Iterable, Mapping, Optional, Sequence

from truth import Truth

# The share of the observable traits that a campaign must get right.
REQUIRED_SHARE = 0.95

_PAST_RANGE = ("never", "unlimited")
_UNITS = {
    "": 1.0,
    **{"ps": 1e-3, "ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9},
    **{"B": 1.0, "KB": 1e3, "MB": 1e6, "KiB": 2.0**10, "MiB": 2.0**20},
    **{"bps": 1.0, "Kbps": 1e3, "Mbps": 1e6, "Gbps": 1e9},
}


class Grade(enum.Enum):
    RIGHT = "right"
    LOOSE = "loose"
    WRONG = "wrong"
    NULL = "null"


def quantity(text: str) -> float:
    """Converts a text such as "4us" or "1.1KB" to nanoseconds, bytes or bit/s."""
    match = re.fullmatch(r"([0-9.]+) ?([A-Za-z]*)", text.strip())
    if not match or match[2] not in _UNITS:
        raise ValueError(f"{text!r} is not a quantity; write one such as 50ns or 1.1KB")
    return float(match[1]) * _UNITS[match[2]]


def magnitude(value: Any) -> float:
    """Returns a trait's value as a number. "never" and "unlimited" are infinite."""
    return math.inf if value in _PAST_RANGE else float(value)


@dataclass(frozen=True)
class Tolerance:
    """A share of the true value, plus a fixed amount."""

    relative: float = 0.0
    absolute: float = 0.0

    @staticmethod
    def parse(text: str) -> "Tolerance":
        """Reads a tolerance as `rocelab traits` prints it, such as "2% + 50ns" or "exact"."""
        terms = [term.strip() for term in text.split("+") if term.strip() != "exact"]
        return Tolerance(
            sum(float(term[:-1]) / 100 for term in terms if term.endswith("%")),
            sum(quantity(term) for term in terms if not term.endswith("%")),
        )

    def at(self, true_value: float) -> float:
        if math.isinf(true_value):
            return 0.0
        # The last term keeps a rounding error from deciding a value that lies on the limit.
        return self.absolute + (self.relative + 1e-9) * abs(true_value)


def _grade_set(truth: Truth, value: list[Any], low: list[Any], high: list[Any]) -> Grade:
    if set(truth.low) <= set(value) <= set(truth.high):
        return Grade.RIGHT
    holds = set(low) <= set(truth.high) and set(truth.low) <= set(high)
    return Grade.LOOSE if holds else Grade.WRONG


def _position(value: Any, choices: Sequence[Any]) -> float:
    """Places a choice or a number on one axis. A choice that is not listed equals nothing."""
    if value in choices:
        return choices.index(value)
    if isinstance(value, str) and value not in _PAST_RANGE:
        return math.nan
    return magnitude(value)


def grade(
    truth: Truth,
    result: Optional[Mapping[str, Any]],
    tolerance: str = "exact",
    choices: Sequence[Any] = (),
) -> Grade:
    """Judges one entry of a fingerprint's `traits`, which is None if the program left it out."""
    if result is None or result.get("value") is None:
        return Grade.NULL
    if not truth.exists:
        return Grade.WRONG
    measured = [result["value"]]
    measured += [measured[0] if result.get(end) is None else result[end] for end in ("low", "high")]
    if isinstance(truth.low, list):
        return _grade_set(truth, *measured)
    if measured[0] in (truth.low, truth.high):
        return Grade.RIGHT

    value, low, high = (_position(each, choices) for each in measured)
    true_low, true_high = _position(truth.low, choices), _position(truth.high, choices)
    allowed = Tolerance.parse(tolerance)
    if true_low - allowed.at(true_low) <= value <= true_high + allowed.at(true_high):
        return Grade.RIGHT
    return Grade.LOOSE if low <= true_high and true_low <= high else Grade.WRONG


@dataclass(frozen=True)
class GradedTrait:
    """One trait of one device: what is true, what was measured, and the grade."""

    name: str
    truth: Truth
    result: Optional[Mapping[str, Any]]
    grade: Grade

    @property
    def observable(self) -> bool:
        return self.truth.exists and not self.truth.unobservable

    @property
    def is_miss(self) -> bool:
        """Whether it counts against the probes. An unobservable trait only has to not be wrong."""
        return self.grade is Grade.WRONG or (self.observable and self.grade is not Grade.RIGHT)

    def __str__(self) -> str:
        truth = _interval(self.truth.low, self.truth.high) if self.truth.exists else "absent"
        if self.truth.unobservable:
            truth += f" ({self.truth.unobservable})"
        return f"{self.name} {self.grade.value}: truth {truth}; {_describe(self.result)}"


def _number(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _interval(low: Any, high: Any) -> str:
    return _number(low) if low == high else f"{_number(low)} to {_number(high)}"


def _describe(result: Optional[Mapping[str, Any]]) -> str:
    if result is None:
        return "not reported"
    if result.get("value") is None:
        return f"{result.get('why')}: {result.get('reason')}"
    return f"measured {_number(result['value'])} ({_interval(result['low'], result['high'])})"


def grade_traits(
    truths: Mapping[str, Truth], results: Mapping[str, Any], declarations: Mapping[str, Any]
) -> list[GradedTrait]:
    """Judges each trait of `truths`. `declarations` is that key of `rocelab traits --json`."""
    graded = []
    for name, truth in truths.items():
        declared = declarations.get(name, {})
        result = results.get(name)
        mark = grade(truth, result, declared.get("tolerance", "exact"), declared.get("choices", ()))
        graded.append(GradedTrait(name, truth, result, mark))
    return graded


@dataclass(frozen=True)
class Tally:
    """Counts of grades. `wrong` counts every trait, and the others only the observable ones."""

    observable: int
    right: int
    loose: int
    null: int
    wrong: int

    @staticmethod
    def of(traits: Iterable[GradedTrait]) -> "Tally":
        traits = list(traits)
        grades = [trait.grade for trait in traits if trait.observable]
        return Tally(
            observable=len(grades),
            right=grades.count(Grade.RIGHT),
            loose=grades.count(Grade.LOOSE),
            null=grades.count(Grade.NULL),
            wrong=sum(trait.grade is Grade.WRONG for trait in traits),
        )

    @property
    def share_right(self) -> float:
        return self.right / self.observable if self.observable else 1.0

    @property
    def passes(self) -> bool:
        return self.wrong == 0 and self.share_right >= REQUIRED_SHARE
