"""Draws devices whose random habits do a given workload no harm.

Only the habits that the workload depends on are brought near their defaults. The others stay as
they were drawn, and are the harmless deviations that a diagnosis must not blame.
"""

from typing import Optional

import random_switch
from bench import Bench, Table
from nic_habits import GROUPS, Dice
from nic_parameters import MS, US, WINDOW_CONTROLLERS, Nic, value_of
from nic_truth import truth_of
from random_nic import is_measurable
from random_workload import SHORT_WINDOW, bytes_in
from workload import Mechanism, Workload

# In nanoseconds. A faster clock only takes longer to simulate.
SHORTEST_CYCLE = 4


class Habits:
    """The drawn parameters of one device, while they are made harmless."""

    def __init__(self, dice: Dice, parameters: Table) -> None:
        self.dice = dice
        self.parameters = dict(parameters)

    def restore(self, *keys: str) -> None:
        for key in keys:
            self.parameters.pop(key, None)

    def confine(self, key: str, low: float, high: float) -> None:
        """Draws a time again if it lies outside these bounds. Its default must lie within."""
        if key in self.parameters and not low <= value_of(self.parameters[key]) <= high:
            self.parameters[key] = self.dice.time(low, high)


def suits_law(nic: Nic, workload: Workload) -> bool:
    if Mechanism.MARKS in workload.mechanisms:
        return bool(nic.congestion_control == "dcqcn")
    if Mechanism.QUEUE in workload.mechanisms:
        return nic.congestion_control in ("dcqcn", "none")
    return nic.congestion_control not in WINDOW_CONTROLLERS or is_open(nic.window, workload)


def is_open(window: int, workload: Workload) -> bool:
    """Whether a window of so many packets leaves the first flow as fast as it was."""
    wanted = workload.flow.depth * workload.packets_per_message
    return window >= wanted or window * workload.flow.qps * workload.packet_time >= SHORT_WINDOW


def suit_traffic(habits: Habits, nic: Nic, workload: Workload) -> None:
    flows = workload.flows
    if nic.mtu != workload.mtu:
        habits.restore("mtu", "declines_other_mtus")
    if nic.qps < sum(flow.qps * flow.senders for flow in flows):
        habits.restore("qps")
    if any(flow.verb == "read" and flow.depth > nic.read_depth for flow in flows):
        habits.restore("read_depth")
    if len({flow.dscp for flow in flows}) > 1:
        habits.restore("work_conserving")
    if not is_open(nic.messages_in_flight * workload.packets_per_message, workload):
        habits.restore("messages_in_flight")
    if not is_open(nic.packets_in_flight, workload):
        habits.restore("packets_in_flight")
    if workload.flow.bytes_in_flight > bytes_in(US, nic.drain_rate):
        habits.restore("drain_rate")
    # Even a cache that is large enough misses each page once.
    span = sum(flow.senders * flow.qps * flow.message_size
               for flow in flows if flow.verb == "write")
    if span / nic.page_size * nic.miss_time > 0.05 * workload.wire_time:
        habits.restore("cache_entries", "cache_ways")
    habits.confine("ack_delay", 500, 3 * US)
    if nic.ack_timer > 8 * US:
        habits.restore("ack_coalescing", "ack_timer")


def suit_round_trips(habits: Habits) -> None:
    habits.confine("ack_delay", 800, 1200)
    habits.confine("jitter", 10, 150)
    habits.restore("ack_coalescing", "ack_timer", "tail_chance", "tail_scale")


def suit_losses(habits: Habits, nic: Nic) -> None:
    habits.confine("nak_reaction", 1.5 * US, 5 * US)
    habits.confine("read_gap_reaction", 1.5 * US, 5 * US)
    habits.confine("nak_delay", US, 3 * US)
    habits.restore("recovery", "notices_read_gaps", "restart_on_loss", "loss_stall", "cnp_on_loss",
                   "checks_icrc")
    if nic.out_of_order == "accept":
        habits.parameters["out_of_order"] = "keep"
    if nic.duplicates == "ignored":
        habits.restore("duplicates")


def suit_timeouts(habits: Habits, nic: Nic, workload: Workload) -> None:
    timeout = 4096 * 2 ** workload.options.get("timeout_code", 14)
    habits.restore("timeout_rule", "timeout_scale", "timeout_backoff", "retry_limit",
                   "restart_after_idle")
    if nic.timeout_floor > timeout:
        habits.restore("timeout_floor")
    if nic.timeout_tick > timeout / 16:
        habits.restore("timeout_tick", "timeout_runs_free")


def suit_marks(habits: Habits, nic: Nic) -> None:
    habits.confine("cnp_reaction", 1.5 * US, 5 * US)
    habits.confine("cut_period", 3 * US, 6 * US)
    habits.confine("increase_period", 260 * US, 330 * US)
    habits.confine("cnp_delay", US, 4 * US)
    habits.confine("cnp_interval", 3 * US, 6 * US)
    habits.restore("cut_gain", "least_share", "first_cnp_rate", "initial_alpha", "clamp",
                   "rate_scope", "increase_runs_free", "cnp_handler_gap", "sends_cnps", "cnp_scope")
    if nic.timer_tick > US:
        habits.restore("timer_tick")
    if nic.min_rate > nic.link / 200:
        habits.restore("min_rate")


def suit_queues(habits: Habits) -> None:
    habits.confine("pause_reaction", 500, 2 * US)
    habits.restore("obeys_pause", "sends_pauses", "messages_in_flight", "packets_in_flight")


def draw_nic(dice: Dice, link_rate: str, workload: Workload) -> Table:
    while True:
        drawn: Table = {}
        for group in GROUPS:
            drawn |= group(dice, workload.link)
        nic, habits = Nic(drawn, link_rate), Habits(dice, drawn)
        if nic.clock_period < SHORTEST_CYCLE or not suits_law(nic, workload):
            continue
        suit_traffic(habits, nic, workload)
        if Mechanism.ROUND_TRIP in workload.mechanisms:
            suit_round_trips(habits)
        if Mechanism.LOSS in workload.mechanisms:
            suit_losses(habits, nic)
        if Mechanism.TIMEOUT in workload.mechanisms:
            suit_timeouts(habits, nic, workload)
        if Mechanism.MARKS in workload.mechanisms:
            suit_marks(habits, nic)
        if Mechanism.QUEUE in workload.mechanisms:
            suit_queues(habits)
        parameters = habits.parameters
        if is_measurable(Nic(parameters, link_rate), truth_of(parameters, link_rate)):
            return parameters


def usual_buffer(dice: Dice, alpha: float) -> Table:
    """Thresholds near the defaults, which are dynamic if `alpha` is not 0."""
    xoff, hysteresis = dice.uniform(1.8e6, 2.1e6), dice.uniform(50e3, 200e3)
    sizes = {"ecn_kmin": dice.uniform(380e3, 480e3), "ecn_kmax": dice.uniform(1.3e6, 1.7e6),
             "pfc_headroom": dice.uniform(100e3, 300e3), "lossy_limit": dice.uniform(1.7e6, 2e6)}
    if alpha:
        sizes |= {"shared_buffer": xoff * (1 + alpha) / alpha,
                  "xon_offset": hysteresis * (1 + alpha)}
    else:
        sizes |= {"pfc_xoff": xoff, "pfc_xon": xoff - hysteresis}
    return ({key: f"{round(size)}B" for key, size in sizes.items()}
            | {"ecn": "ramp", "ecn_pmax": round(dice.uniform(0.15, 0.3), 2)})


def draw_switch(dice: Dice, workload: Workload) -> Table:
    while True:
        device = random_switch.draw(dice.getrandbits(32))
        is_cheap = value_of(device.parameters["clock_period"]) >= SHORTEST_CYCLE
        if is_cheap and value_of(device.link_rate) >= workload.link:
            break
    habits = Habits(dice, device.parameters)
    drawn = habits.parameters
    drawn["ports"] = max(drawn["ports"], workload.flow.senders + 1)
    if value_of(drawn["mtu"]) < workload.mtu + 104:
        habits.restore("mtu")
    if Mechanism.ROUND_TRIP in workload.mechanisms:
        habits.confine("latency", 450, 750)
        habits.restore("stall", "stall_chance")
    elif workload.mechanisms:
        habits.confine("latency", 300, 1200)
    if Mechanism.QUEUE in workload.mechanisms:
        drawn |= usual_buffer(dice, drawn.get("buffer_alpha", 0))
        habits.restore("sends_resume", "dscp_rewrite")
        if 0 < value_of(drawn["watchdog"]) < 100 * MS:
            habits.restore("watchdog")
        if 26 not in device.truth["switch.lossless_dscp"].low:
            habits.restore("dscp_map", "other_dscps", "lossless_priorities")
    return drawn


def draw_bench(dice: Dice, link_rate: str, workload: Workload, load: Optional[float]) -> Bench:
    """With a `load`, the bench is in place, and other hosts' frames fill the switch's queues."""
    if load is not None:
        workload = workload.using(Mechanism.MARKS | Mechanism.QUEUE)
    sender, receiver = draw_nic(dice, link_rate, workload), draw_nic(dice, link_rate, workload)
    if not sender["migreq"]:
        receiver.pop("migreq0_time", None)
    switch = draw_switch(dice, workload) if load is None else {}
    return Bench(link_rate, {"sender": sender, "switch": switch, "receiver": receiver}, load)
