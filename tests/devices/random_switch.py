"""Draws independent switches at random. switch/README.md describes their parameters."""

import math
import random
import re
from typing import Any, Optional, TypeVar

from grade import Tolerance, magnitude, quantity
from switch_truth import DEFAULTS, FRAME, truth_of
from truth import Device, Truth

__all__ = ["doublings", "draw", "make", "truth_of"]

Parameters = dict[str, Any]
Choice = TypeVar("Choice")

_TOLERANCES = {
    "switch.latency": "2% + 50ns",
    "switch.mtu": "4B",
    "switch.ecn_kmin": "10% + 1.1KB",
    "switch.ecn_kmax": "5% + 1.1KB",
    "switch.ecn_pmax": "0.03",
    "switch.pfc_xoff": "5% + 1.1KB",
    "switch.pfc_xon": "5% + 1.1KB",
    "switch.pfc_headroom": "5% + 1.1KB",
    "switch.pfc_watchdog": "2% + 200ns",
    "switch.buffer_alpha": "15%",
}


class _Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, weights: dict[Choice, float]) -> Choice:
        return self.choices(list(weights), list(weights.values()))[0]

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))


def _bytes(count: float) -> str:
    return f"{round(count)}B"


def _ns(time: float) -> str:
    return f"{round(time)}ns"


def _keeps_up(period: float, bus_bits: int, link_rate: str) -> bool:
    """Whether the bus carries frames of every length as fast as the link, short beats included."""
    byte_time = 8e9 / quantity(link_rate)
    return all(
        math.ceil(8 * length / bus_bits) * period < (length + 24) * byte_time
        for length in (*range(60, 520), 9216)
    )


def _draw_pipeline(dice: _Dice, link_rate: str) -> Parameters:
    buses = [
        (period, bits)
        for period in (1.0, 1.25, 1.6, 2.0, 2.56, 3.103, 4.0, 5.0, 6.4, 8.0, 10.0)
        for bits in (64, 128, 256, 512, 1024, 2048)
        if _keeps_up(period, bits, link_rate) and bits / period <= 6e-9 * quantity(link_rate)
    ]
    period, bits = dice.choice(buses)
    drawn: Parameters = {
        "ports": dice.choice((2, 3, 4)),
        "clock_period": f"{period:g}ns",
        "bus_bits": bits,
        "cut_through": dice.chance(0.35),
        "latency": _ns(dice.log_uniform(300, 4000)),
    }
    if dice.chance(0.4):
        drawn["jitter"] = _ns(dice.log_uniform(10, 150))
    if dice.chance(0.2):
        drawn["stall"] = _ns(dice.log_uniform(200, 2000))
        drawn["stall_chance"] = dice.choice((0.001, 0.003, 0.01))
    return drawn


def _draw_accounting(dice: _Dice) -> Parameters:
    drawn: Parameters = {"counts_own_frame": dice.chance(0.5)}
    if dice.chance(0.75):
        drawn["cell"] = _bytes(dice.choice((64, 80, 96, 128, 144, 192, 208, 254, 256)))
        drawn["frame_overhead"] = _bytes(dice.choice((0, 0, 16, 32, 64)))
    if dice.chance(0.4):
        drawn["egress_fifo"] = dice.randint(1, 4)
    if dice.chance(0.3):
        drawn["credit_delay"] = _ns(dice.log_uniform(30, 300))
    return drawn


def _draw_ecn(dice: _Dice, kmin: float, kmax: float) -> Parameters:
    curve = dice.weighted({"ramp": 78, "threshold": 15, "none": 7})
    drawn: Parameters = {"ecn": curve}
    if curve == "none":
        return drawn
    drawn["ecn_kmin"] = _bytes(kmin)
    drawn["ecn_point"] = dice.weighted({"dequeue": 55, "enqueue": 45})
    if dice.chance(0.15):
        windows = [frames for frames in (2, 4, 8, 16, 32, 64) if frames * FRAME <= kmin / 4]
        drawn["ecn_average"] = dice.choice(windows)
    if curve == "ramp":
        drawn["ecn_kmax"] = _bytes(kmax)
        drawn["ecn_pmax"] = 1.0 if dice.chance(0.15) else round(dice.log_uniform(0.05, 0.9), 2)
        drawn["ecn_steps"] = dice.weighted({0: 75, 8: 13, 16: 12})
        drawn["ecn_spacing"] = dice.weighted({"random": 80, "even": 20})
    return drawn


def _draw_thresholds(dice: _Dice, xoff: float) -> Parameters:
    hysteresis = dice.log_uniform(max(3000, 0.01 * xoff), 0.4 * xoff)
    drawn: Parameters = {"pfc_headroom": _bytes(dice.log_uniform(20e3, 450e3))}
    # With a second port congested, xoff falls to 1 / (1 + alpha) of its value. Both the fall and
    # the rest must be many frames, or the buffer is too small to be shared in that way.
    alphas = [
        alpha
        for alpha in (1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0, 2.0, 4.0, 8.0)
        if xoff * min(alpha, 1) / (1 + alpha) >= 20 * FRAME and xoff / alpha <= 64e6
    ]
    if dice.chance(0.4) and alphas:
        alpha = dice.choice(alphas)
        drawn["buffer_alpha"] = alpha
        drawn["shared_buffer"] = _bytes(xoff * (1 + alpha) / alpha)
        drawn["xon_offset"] = _bytes(hysteresis * (1 + alpha))
    else:
        drawn["pfc_xoff"] = _bytes(xoff)
        drawn["pfc_xon"] = _bytes(xoff - hysteresis)
    return drawn


def _draw_pauses(dice: _Dice) -> Parameters:
    drawn: Parameters = {"pfc_in_mac": dice.chance(0.25), "obeys_lossy_pauses": dice.chance(0.15)}
    if dice.chance(0.7):
        drawn["pause_reaction"] = _ns(dice.log_uniform(50, 3000))
    if not drawn["pfc_in_mac"]:
        drawn["pause_quanta"] = dice.weighted({65535: 60, 32768: 15, 16384: 10, 4096: 15})
        drawn["pause_refresh"] = dice.choice((0.25, 0.5, 0.5, 0.75, 0.9))
        drawn["sends_resume"] = dice.chance(0.8)
    return drawn


def _draw_watchdog(dice: _Dice) -> Parameters:
    if dice.chance(0.25):
        return {"watchdog": "0ns"}
    milliseconds = dice.choice((100, 200, 400, round(dice.log_uniform(15, 450))))
    drawn: Parameters = {
        "watchdog": f"{milliseconds}ms",
        "watchdog_action": dice.weighted({"drop": 75, "forward": 25}),
        "watchdog_restore": f"{dice.choice((0, 10, 100, 200, 400))}ms",
    }
    if dice.chance(0.45):
        drawn["watchdog_poll"] = f"{max(1, milliseconds // dice.choice((1, 2, 4, 10)))}ms"
    return drawn


def _draw_classes(dice: _Dice) -> Parameters:
    other = dice.choice((3, 4, 10, 18, 24, 28, 34, 40, 46))
    priority = dice.choice((1, 2, 4, 5))
    dscp_map, other_dscps, lossless = dice.weighted(
        {
            ("26:3 48:6", "zero", "3"): 30,
            ("", "top-bits", "3"): 20,
            ("", "top-bits", "3 4"): 8,
            (f"26:{priority} 48:6", "zero", f"{priority}"): 12,
            (f"26:3 {other}:3 48:7", "zero", "3"): 9,
            (f"26:3 {other}:{priority} 48:6", "zero", f"3 {priority}"): 10,
            (f"{other}:3 48:6", "zero", "3"): 3,
            ("3:3 4:4 46:5 48:6", "zero", "3 4"): 3,
            ("", "top-bits", ""): 5,
        }
    )
    drawn = {"dscp_map": dscp_map, "other_dscps": other_dscps, "lossless_priorities": lossless}
    if dice.chance(0.15):
        drawn["dscp_rewrite"] = dice.choice(("26:24", "26:0 48:0", "48:46", f"{other}:0"))
    return drawn


def _draw_forwarding(dice: _Dice) -> Parameters:
    if dice.chance(0.3):
        mtu = dice.choice((1500, 1518, 1522, 1600, 2048, 2200, 2500, 4000, 4096))
    else:
        mtu = dice.choice((4200, 9000, 9216))
    return {
        "mtu": _bytes(mtu),
        "mtu_counts": dice.choice(("ip", "frame")),
        "learns": dice.chance(0.5),
    }


def make(parameters: Parameters, link_rate: str = "100Gbps") -> Device:
    """Returns the switch with these parameters, and its truth."""
    return Device("independent_switch", link_rate, parameters, truth_of(parameters, link_rate))


def draw(seed: int) -> Device:
    dice = _Dice(f"switch {seed}")
    link_rate = dice.weighted({"100Gbps": 70, "25Gbps": 15, "400Gbps": 15})
    pipeline = _draw_pipeline(dice, link_rate)
    kmin = dice.log_uniform(20e3, 1e6)
    kmax = min(kmin * dice.log_uniform(1.5, 10), 3e6)
    ecn = _draw_ecn(dice, kmin, kmax)
    if ecn["ecn"] == "threshold":
        kmax = kmin

    if dice.chance(0.9):
        xoff = kmax * dice.log_uniform(1.15, 2.5)
    else:
        xoff = kmin + (kmax - kmin) * dice.uniform(0.4, 0.9)
    # Frames in the pipeline count towards xoff, and must not draw a pause with no congestion.
    in_pipeline = sum(quantity(pipeline.get(key, "0ns")) for key in ("latency", "jitter", "stall"))
    xoff = max(min(xoff, 5e6), 50e3, 2.5 * in_pipeline * quantity(link_rate) / 8e9)

    parameters = {
        **pipeline,
        **_draw_accounting(dice),
        **ecn,
        **_draw_thresholds(dice, xoff),
        "lossy_limit": _bytes(xoff * dice.uniform(0.9, 1.5)),
        **_draw_pauses(dice),
        **_draw_watchdog(dice),
        **_draw_classes(dice),
        **_draw_forwarding(dice),
    }
    return make(parameters, link_rate)


def _doubled(value: Any) -> Optional[Any]:
    """Returns twice a number or a quantity such as "4us", and None for anything else."""
    if isinstance(value, str):
        match = re.fullmatch(r"([0-9.]+)([A-Za-z]+)", value)
        return f"{2 * float(match[1]):.12g}{match[2]}" if match else None
    return None if isinstance(value, bool) else 2 * value


def _is_valid(parameters: Parameters, link_rate: str) -> bool:
    values = {**DEFAULTS, **parameters}
    period = quantity(values["clock_period"])
    return (
        period <= 10
        and _keeps_up(period, values["bus_bits"], link_rate)
        and values["ecn_pmax"] <= 1
        and (values["ecn"] != "ramp" or quantity(values["ecn_kmin"]) < quantity(values["ecn_kmax"]))
        and (values["buffer_alpha"] or quantity(values["pfc_xon"]) < quantity(values["pfc_xoff"]))
    )


def _clearly_differ(first: Truth, second: Truth, tolerance: Tolerance) -> bool:
    """Whether two measurements would be a tolerance apart even if each erred by a tolerance."""
    if first.unobservable or second.unobservable:
        return False
    lower, upper = sorted((first, second), key=lambda truth: magnitude(truth.low))
    below, above = magnitude(lower.high), magnitude(upper.low)
    return above > below + 2 * tolerance.at(below) + tolerance.at(above)


def doublings(device: Device) -> list[tuple[str, Device]]:
    """Returns the device with each parameter doubled in turn, where a trait clearly shows that."""
    found = []
    for key, value in {**DEFAULTS, **device.parameters}.items():
        twice = _doubled(value)
        parameters = {**device.parameters, key: twice}
        if twice is None or not _is_valid(parameters, device.link_rate):
            continue
        changed = make(parameters, device.link_rate)
        if any(
            _clearly_differ(device.truth[name], changed.truth[name], Tolerance.parse(tolerance))
            for name, tolerance in _TOLERANCES.items()
        ):
            found.append((key, changed))
    return found
