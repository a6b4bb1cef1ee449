"""Values that a trait may be given in place of its reference value."""

import math
import tomllib
from pathlib import Path
from random import Random
from typing import Any, Callable

Draw = Callable[[Random], Any]


def between(low: float, high: float, unit: str) -> Draw:
    """Every factor of two is as likely as any other."""
    return lambda random: f"{math.exp(random.uniform(math.log(low), math.log(high))):.2f}{unit}"


def share(low: float, high: float) -> Draw:
    return lambda random: round(random.uniform(low, high), 2)


def count(low: int, high: int) -> Draw:
    return lambda random: random.randint(low, high)


def one_of(*values: Any) -> Draw:
    return lambda random: random.choice(values)


def or_never(draw: Draw) -> Draw:
    return lambda random: "never" if random.random() < 0.25 else draw(random)


def kilobytes(low: int, high: int) -> Draw:
    return lambda random: f"{random.randint(low, high)}KB"


def draw_from(entry: dict[str, Any]) -> Draw:
    """An entry of a draws.toml names one of the functions above, and gives its arguments."""
    makers: dict[str, Callable[..., Draw]] = {
        "between": between, "share": share, "count": count, "one_of": one_of,
        "kilobytes": kilobytes}
    (draw,) = (makers[name](*entry[name]) for name in entry.keys() - {"or_never"})
    return or_never(draw) if entry.get("or_never") else draw


ROOT = Path(__file__).resolve().parents[2]
# Any of these may stand beside a fault, wherever runs show that it does no harm.
BYSTANDERS: dict[str, Draw] = {
    trait: draw_from(entry) for path in sorted(ROOT.glob("host/mechanisms/*/draws.toml"))
    for trait, entry in tomllib.loads(path.read_text()).items()}
TRAITS = list(BYSTANDERS)

# While the first has the second as its value, no packet can show those that start as the third.
HIDING = (("sender.retry_count", 0, ("sender.ack_timeout", "sender.timeout_backoff")),
          ("sender.retry_count", 1, ("sender.timeout_backoff",)),
          ("receiver.out_of_order", "accept", ("receiver.nak_delay", "receiver.cnp_on_loss")),
          ("switch.ecn_kmin", "never", ("switch.ecn_",)),
          ("receiver.cnp_delay", "never", ("receiver.cnp_",)))


def hides_one(faults: dict[str, Any]) -> bool:
    """A hidden trait is no deviation, and so cannot be a cause."""
    return any(faults.get(trait) == value and other != trait and other.startswith(hidden)
               for trait, value, hidden in HIDING for other in faults)
