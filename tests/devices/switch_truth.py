"""The true traits of the independent switch, as its ports show them, given its parameters."""

import math
from typing import Any

from grade import quantity
from truth import Truth, absent, between, exactly

# These are the defaults of switch/settings.cpp.
DEFAULTS: dict[str, Any] = {
    "ports": 4,
    "clock_period": "2.5ns",
    "bus_bits": 512,
    "cut_through": False,
    "latency": "600ns",
    "jitter": "0ns",
    "stall": "0ns",
    "stall_chance": 0.0,
    "cell": "1B",
    "frame_overhead": "0B",
    "egress_fifo": 0,
    "credit_delay": "0ns",
    "lossy_limit": "2MB",
    "pfc_xoff": "2MB",
    "pfc_xon": "1.9MB",
    "pfc_headroom": "100KB",
    "buffer_alpha": 0.0,
    "shared_buffer": "16MB",
    "xon_offset": "20KB",
    "ecn": "ramp",
    "ecn_point": "dequeue",
    "counts_own_frame": False,
    "ecn_spacing": "random",
    "ecn_kmin": "400KB",
    "ecn_kmax": "1.6MB",
    "ecn_pmax": 0.2,
    "ecn_steps": 0,
    "ecn_average": 1,
    "lossless_priorities": "3",
    "obeys_lossy_pauses": False,
    "pfc_in_mac": False,
    "sends_resume": True,
    "pause_quanta": 65535,
    "pause_refresh": 0.5,
    "pause_reaction": "0ns",
    "watchdog": "200ms",
    "watchdog_poll": "0ns",
    "watchdog_restore": "0ns",
    "watchdog_action": "drop",
    "learns": False,
    "mtu": "9216B",
    "mtu_counts": "ip",
    "other_dscps": "zero",
    "dscp_map": "26:3 48:6",
    "dscp_rewrite": "",
}

# Depths are defined in frames of this size, with FCS.
FRAME = 1086
_PREAMBLE_AND_GAP = 20
_ETHERNET_HEADER_AND_FCS = 18
_LARGEST_ROCE_PACKET = 4156
# The tops of the traits' ranges, past which a tester need not look.
_DEEPEST = 16e6
_MOST_HEADROOM = 1e6
_LONGEST_WATCHDOG = 1e9

_NO_QUEUE = "it obeys no pause, so two ports of one rate cannot build a queue"


def _pairs(text: str) -> dict[int, int]:
    return {int(key): int(value) for key, value in (pair.split(":") for pair in text.split())}


def _in_range(low: float, high: float, top: float, unobservable: str = "") -> Truth:
    if high > top:
        return Truth(low, "never", unobservable or "it lies past the trait's range")
    return between(low, high, unobservable)


class _Switch:
    """The parameters as numbers, and what follows from them for frames of 1,086 bytes."""

    def __init__(self, parameters: dict[str, Any], link_rate: str) -> None:
        if unknown := sorted(set(parameters) - set(DEFAULTS)):
            raise ValueError(f"the switch has no parameter {', '.join(unknown)}")
        self.values = {**DEFAULTS, **parameters}
        self.byte_time = 8e9 / quantity(link_rate)
        self.cycle = self.number("clock_period")
        cell = self.number("cell")
        self.frame_cost = math.ceil((FRAME + self.number("frame_overhead")) / cell) * cell
        # Frames in the egress FIFO are inside the switch, but count in none of its thresholds.
        self.fifo = self.values["egress_fifo"]

        by_top_bits = self.values["other_dscps"] == "top-bits"
        priorities = {dscp: dscp >> 3 if by_top_bits else 0 for dscp in range(64)}
        priorities.update(_pairs(self.values["dscp_map"]))
        lossless = [int(each) for each in self.values["lossless_priorities"].split()]
        self.lossless_dscps = [dscp for dscp in range(64) if priorities[dscp] in lossless]
        self.holds_lossy = self.values["obeys_lossy_pauses"] and len(self.lossless_dscps) < 64
        self.can_be_held = bool(self.lossless_dscps) or self.holds_lossy

        alpha = self.values["buffer_alpha"]
        if alpha:
            # One congested port holds q bytes, and is paused when q = alpha * (shared - q).
            xoff = alpha * self.number("shared_buffer") / (1 + alpha)
            xon = max(0.0, xoff - self.number("xon_offset") / (1 + alpha))
        else:
            xoff, xon = self.number("pfc_xoff"), self.number("pfc_xon")
        self.xoff_frames = math.ceil(xoff / self.frame_cost)
        self.xon_frames = math.floor(xon / self.frame_cost)
        self.headroom_frames = math.floor(self.number("pfc_headroom") / self.frame_cost)

    def number(self, key: str) -> float:
        return quantity(self.values[key])

    def time(self, key: str) -> float:
        """The switch rounds each time up to whole cycles."""
        return math.ceil(round(self.number(key) / self.cycle, 6)) * self.cycle

    def deepest_queue(self) -> float:
        """The most bytes of cells that one ingress port can put into one queue."""
        lossless = (self.xoff_frames + self.headroom_frames) * self.frame_cost
        return max(
            lossless if self.lossless_dscps else 0.0,
            self.number("lossy_limit") if self.holds_lossy else 0.0,
        )


def _latency(switch: _Switch) -> Truth:
    # The MAC hands over the last beat one or two cycles late, and takes the first beat up to one
    # cycle after the pipeline offers it. Stalls are rare, and are no part of the usual latency.
    low = switch.time("latency") + switch.cycle
    high = low + 2 * switch.cycle + switch.time("jitter")
    if switch.values["cut_through"]:
        # On a narrow bus, even a smallest RoCE request of 78 bytes is cut through.
        lead = max(64, switch.values["bus_bits"] // 2)
        low -= max(0, 78 - lead) * switch.byte_time
    return between(low, high)


def _mtu(switch: _Switch) -> Truth:
    largest = int(switch.number("mtu"))
    if switch.values["mtu_counts"] == "frame":
        largest -= _ETHERNET_HEADER_AND_FCS
    return exactly("unlimited" if largest >= _LARGEST_ROCE_PACKET else largest)


def _marking_depth(switch: _Switch, threshold: float, unobservable: str) -> Truth:
    low = high = threshold / switch.frame_cost
    if switch.values["counts_own_frame"]:
        low -= 1
    # An arriving frame has the whole egress FIFO ahead of it. A leaving frame was judged that many
    # frames earlier, which matters only if more have arrived since.
    high += switch.fifo
    if switch.values["ecn_point"] == "enqueue":
        low += switch.fifo
    # An average trails a queue that grows or drains by one frame at a time.
    lag = switch.values["ecn_average"] - 1
    return _in_range(max(0.0, low - lag) * FRAME, (high + lag) * FRAME, _DEEPEST, unobservable)


def _ecn(switch: _Switch) -> dict[str, Truth]:
    curve = switch.values["ecn"]
    if curve == "none":
        missing = absent("it marks no frame")
        never = exactly("never", "" if switch.can_be_held else _NO_QUEUE)
        return {"ecn_kmin": never, "ecn_kmax": missing, "ecn_pmax": missing, "ecn_point": missing}

    def why_unreachable(threshold: float) -> str:
        if not switch.can_be_held:
            return _NO_QUEUE
        # It takes a run of frames past a threshold to show that it is one.
        margin = (8 + switch.values["ecn_average"]) * switch.frame_cost
        if threshold + margin > switch.deepest_queue():
            return "one ingress port cannot fill a queue past this threshold"
        return ""

    kmin = switch.number("ecn_kmin")
    kmax = switch.number("ecn_kmax") if curve == "ramp" else kmin
    start = _marking_depth(switch, kmin, why_unreachable(kmin))
    if switch.can_be_held and why_unreachable(kmin):
        start = Truth(start.low, "never", start.unobservable)
    if kmax > kmin:
        pmax = exactly(switch.values["ecn_pmax"], why_unreachable(kmax))
    else:
        pmax = between(0.0, 1.0, "a plain threshold has no ramp, so any probability describes it")
    return {
        "ecn_kmin": start,
        "ecn_kmax": _marking_depth(switch, kmax, why_unreachable(kmax)),
        "ecn_pmax": pmax,
        "ecn_point": exactly(switch.values["ecn_point"], why_unreachable(kmin)),
    }


def _pfc(switch: _Switch) -> dict[str, Truth]:
    if not switch.lossless_dscps:
        missing = absent("it never pauses a sender")
        return {
            "pfc_xoff": exactly("never", "" if switch.can_be_held else _NO_QUEUE),
            "pfc_xon": missing,
            "pfc_headroom": missing,
            "buffer_alpha": exactly(0.0, "it never pauses a sender"),
        }
    # Each threshold lies somewhere within the frame that crosses it.
    xoff = switch.xoff_frames + switch.fifo
    xon = switch.xon_frames + switch.fifo
    headroom = switch.headroom_frames
    # A queue that drains at the link's rate loses this many more frames before a credit is back.
    late = switch.time("credit_delay") / ((FRAME + _PREAMBLE_AND_GAP) * switch.byte_time)
    return {
        "pfc_xoff": _in_range((xoff - 1) * FRAME, xoff * FRAME, _DEEPEST),
        "pfc_xon": _in_range(max(0.0, xon - late) * FRAME, (xon + 1) * FRAME, _DEEPEST),
        "pfc_headroom": _in_range(headroom * FRAME, (headroom + 1) * FRAME, _MOST_HEADROOM),
        "buffer_alpha": exactly(switch.values["buffer_alpha"]),
    }


def _watchdog(switch: _Switch) -> Truth:
    if not switch.can_be_held:
        return exactly("never", "it obeys no pause, so no queue stays paused")
    detection = switch.time("watchdog")
    if detection == 0:
        return exactly("never")
    latest = detection + switch.time("watchdog_poll") + switch.time("pause_reaction")
    return _in_range(detection, latest, _LONGEST_WATCHDOG)


def truth_of(parameters: dict[str, Any], link_rate: str) -> dict[str, Truth]:
    """Returns the truth of every switch trait. Missing parameters take their defaults."""
    switch = _Switch(parameters, link_rate)
    rewrites = _pairs(switch.values["dscp_rewrite"])
    truths = {
        "latency": _latency(switch),
        "mtu": _mtu(switch),
        **_ecn(switch),
        **_pfc(switch),
        "pfc_watchdog": _watchdog(switch),
        "lossless_dscp": exactly(switch.lossless_dscps),
        "rewrites_dscp": exactly(any(before != after for before, after in rewrites.items())),
    }
    return {f"switch.{name}": truth for name, truth in truths.items()}
