"""Random independent NICs, with the truth about each of their traits."""

from nic_habits import GROUPS, Dice
from nic_parameters import (DEFAULTS, MS, US, WINDOW_CONTROLLERS, Nic, Parameters, doubled,
                            value_of)
from nic_truth import Truths, truth_of
from truth import Device, Truth

__all__ = ["doublings", "draw", "truth_of"]

DESIGN = "independent_nic"

# The ranges of the definitions, where a mix of habits or a doubling could leave them.
RANGES = {
    "sender.nak_reaction": (0, MS), "sender.read_gap_reaction": (0, 100 * MS),
    "sender.ack_timeout": (MS, 2000 * MS), "sender.timeout_backoff": (1, 2.01),
    "sender.retry_count": (2, 15), "sender.cnp_reaction": (0, MS), "sender.first_cut": (0.1, 0.95),
    "sender.cut_period": (2 * US, 200 * US), "sender.increase_period": (50 * US, 5 * MS),
    "sender.additive_step": (0, 500e6), "sender.min_rate": (1e6, 10e9),
    "sender.loss_stall": (0, 500 * MS), "sender.pfc_reaction": (0, 100 * US),
    "receiver.ack_delay": (0, MS), "receiver.nak_delay": (0, MS), "receiver.cnp_delay": (0, MS),
    "receiver.cnp_interval": (0, MS), "receiver.cnp_dscp": (0, 63),
    "receiver.drain_rate": (1e9, 95e9),
}
FRACTIONS = ("cut_gain", "least_share", "initial_alpha", "alpha_gain", "delay_gain",
             "gradient_weight", "restart_share")
# A doubling of these makes another kind of device, or only widens a blur.
NOT_DOUBLED = ("clock_period", "bus_bits", "mtu", "qps", "alpha_bits", "jitter", "stall_chance",
               "stall_time", "tail_chance", "tail_scale")
# The fixed part of the tolerance of a time is at most this, in nanoseconds.
TIME_TOLERANCE = 200
TIME_SUFFIXES = ("_reaction", "_delay", "_period", "_timeout", "_time", "_stall", "cnp_interval")


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def is_measurable(nic: Nic, truths: Truths) -> bool:
    """Whether each trait is in its range, and no habit defeats the definition of another."""
    for name, (low, high) in RANGES.items():
        truth = truths[name]
        if is_number(truth.low) and not truth.unobservable:
            if truth.low < low - 1e-9 or truth.high > high:
                return False
    if nic.congestion_control == "dcqcn":
        # Cuts must outpace increases, and there must be room for three of them above the floor.
        share = truths["sender.first_cut"].low
        if nic.increase_period < 2 * nic.cut_period or nic.min_rate > nic.link * share**3:
            return False
    # A coalesced ACK's count must run out before its timer, even at the drain rate.
    request_time = nic.frame_time * nic.link / (nic.drain_rate or nic.link)
    return nic.ack_coalescing == 1 or nic.ack_timer >= nic.ack_coalescing * request_time


def draw(seed: int) -> Device:
    dice = Dice(f"nic {seed}")
    link_rate = dice.pick({"100Gbps": 7, "25Gbps": 1, "200Gbps": 1, "400Gbps": 1})
    while True:
        drawn: Parameters = {}
        for group in GROUPS:
            drawn |= group(dice, value_of(link_rate))
        parameters = {key: value for key, value in drawn.items()
                      if value_of(value) != value_of(DEFAULTS[key])}
        truths = truth_of(parameters, link_rate)
        if is_measurable(Nic(parameters, link_rate), truths):
            return Device(DESIGN, link_rate, parameters, truths)


def differs_clearly(nic: Nic, name: str, old: Truth, new: Truth) -> bool:
    if old.unobservable or new.unobservable or not (is_number(old.low) and is_number(new.low)):
        return False
    lower, upper = sorted((old, new), key=lambda truth: truth.low)
    margin = 0.25 * lower.high
    if name.endswith(TIME_SUFFIXES):
        margin += 3 * TIME_TOLERANCE
    elif name == "sender.pacing_burst":
        margin += 2 * nic.frame_bytes
    elif name == "sender.first_cut":
        margin = 0.08
    return upper.low - lower.high > margin


def law_parameters(nic: Nic) -> list[str]:
    """The parameters of congestion control that show on the wire without being a trait."""
    law = nic.congestion_control
    keys = {
        "dcqcn": ["fast_steps", "additive_steps", "alpha_gain", "alpha_period"],
        "timely": ["delay_target", "delay_limit", "delay_gain", "gradient_rtt", "gradient_weight",
                   "additive_step", "hyper_step", "min_rate"],
        "swift": ["window", "window_step", "delay_target", "delay_gain", "flow_scaling"],
        "dctcp": ["window", "window_step", "alpha_gain"],
        "e810": ["window", "window_step", "cut_period", "increase_period", "fast_steps",
                 "byte_counter"],
        "pcc": ["delay_target", "delay_limit"],
        "none": [],
    }[law]
    # The byte counter matters only if it runs out about as often as the timer at half rate.
    counts_bytes = 0 < nic.byte_counter < nic.increase_period * nic.link / 16e9
    if law == "dcqcn":
        keys += ["byte_counter"] if counts_bytes else []
        keys += ["hyper_step"] if nic.additive_steps or counts_bytes else []
        if nic.rate_quantum > nic.additive_step / 10:
            keys = [key for key in keys if key not in ("fast_steps", "additive_steps")]
        if nic.rate_quantum > nic.hyper_step / 4:
            keys = [key for key in keys if key != "hyper_step"]
        if nic.least_share > 1 - nic.cut_gain / 2:
            keys = [key for key in keys if not key.startswith("alpha")]
    if law in ("dctcp", "e810", "pcc") and nic.cnp_reaction >= 20 * US:
        keys.append("cnp_reaction")
    if nic.restart_on_loss:
        keys += ["restart_share"] if nic.restart_share <= 0.4 else []
        keys += [] if law in WINDOW_CONTROLLERS else ["restart_time"]
    return keys


def traitless_parameters(nic: Nic) -> list[str]:
    """The parameters in use whose doubling shows on the wire, whether or not a trait changes."""
    keys = law_parameters(nic) + ["packets_in_flight", "nak_repeat"]
    keys += ["miss_time"] if nic.cache_entries else []
    keys += ["receive_buffer"] if nic.drain_rate else []
    keys += ["rnr_stall"] if nic.qps > 1 else []
    keys += ["migreq0_time"] if nic.qps >= nic.migreq0_qps else []
    if nic.loss_stall and 2 * nic.loss_stall_qps < min(nic.qps, 65):
        keys.append("loss_stall_qps")
    return keys


def doublings(device: Device) -> list[tuple[str, Device]]:
    """For each numeric parameter whose doubling shows clearly, its name and the changed device."""
    nic = Nic(device.parameters, device.link_rate)
    traitless = traitless_parameters(nic)
    found = []
    for key, value in (DEFAULTS | device.parameters).items():
        number = value_of(value)
        if key in NOT_DOUBLED or not is_number(number) or number <= 0:
            continue
        if (key in FRACTIONS and number > 0.5) or (key == "timeout_scale" and number > 2):
            continue
        parameters = device.parameters | {key: doubled(value)}
        truths = truth_of(parameters, device.link_rate)
        shows = key in traitless or any(differs_clearly(nic, name, truth, truths[name])
                                        for name, truth in device.truth.items())
        if shows and is_measurable(Nic(parameters, device.link_rate), truths):
            found.append((key, Device(device.design, device.link_rate, parameters, truths)))
    return found
