"""Values that a trait may be given in place of its reference value."""

import math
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


# Any of these may stand beside a fault, wherever runs show that it does no harm.
BYSTANDERS: dict[str, Draw] = {
    "sender.recovery": one_of("go-back-0"),
    "sender.nak_reaction": between(4, 500, "us"),
    "sender.read_gap_reaction": between(4, 50_000, "us"),
    "sender.ack_timeout": between(4, 400, "ms"),
    "sender.timeout_backoff": share(1.1, 2),
    "sender.retry_count": one_of(3, 5, 10, 15, "unlimited"),
    "sender.messages_in_flight": count(16, 120),
    "sender.cnp_reaction": or_never(between(4, 200, "us")),
    "sender.first_cut": share(0.2, 0.9),
    "sender.cut_period": between(5, 40, "us"),
    "sender.increase_period": between(100, 2000, "us"),
    "sender.additive_step": between(10, 500, "Mbps"),
    "sender.min_rate": between(2, 2000, "Mbps"),
    "sender.rate_scope": one_of("destination", "port"),
    "sender.work_conserving": one_of(False),
    "sender.loss_stall": between(0.1, 400, "ms"),
    "sender.pfc_reaction": between(2, 50, "us"),
    "switch.latency": between(250, 3000, "ns"),
    "switch.ecn_kmin": or_never(kilobytes(50, 1000)),
    "switch.ecn_kmax": kilobytes(1050, 1950),
    "switch.ecn_pmax": share(0.05, 1),
    "switch.ecn_point": one_of("enqueue"),
    "switch.pfc_xoff": kilobytes(2300, 4000),
    "switch.pfc_xon": kilobytes(500, 1700),
    "switch.pfc_headroom": kilobytes(30, 600),
    "switch.pfc_watchdog": or_never(between(40, 800, "ms")),
    "switch.lossless_dscp": one_of([3, 26], [24, 26, 46]),
    "receiver.ack_delay": between(0.5, 20, "us"),
    "receiver.nak_delay": between(3, 500, "us"),
    "receiver.acks_duplicates": one_of(False),
    "receiver.checks_icrc": one_of(False),
    "receiver.cnp_delay": or_never(between(3, 200, "us")),
    "receiver.cnp_interval": between(5, 200, "us"),
    "receiver.cnp_scope": one_of("source", "port"),
    "receiver.cnp_dscp": count(0, 47),
    "receiver.cnp_on_loss": one_of(True),
    "receiver.drain_rate": between(40, 95, "Gbps"),
    "receiver.address_cache": kilobytes(1100, 16_000),
    "receiver.rnr_stalls_port": one_of(True),
    "receiver.migreq0_slow_path": one_of(True),
}

# While the first has the second as its value, no packet can show those that start as the third.
HIDING = (("sender.retry_count", 0, ("sender.ack_timeout", "sender.timeout_backoff")),
          ("sender.retry_count", 1, ("sender.timeout_backoff",)),
          ("switch.ecn_kmin", "never", ("switch.ecn_",)),
          ("receiver.cnp_delay", "never", ("receiver.cnp_",)))


def hides_one(faults: dict[str, Any]) -> bool:
    """A hidden trait is no deviation, and so cannot be a cause."""
    return any(faults.get(trait) == value and other != trait and other.startswith(hidden)
               for trait, value, hidden in HIDING for other in faults)
