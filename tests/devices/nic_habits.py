"""Draws the habits of an independent NIC, each on its own, weighted towards what hardware has."""

import math
import random
from typing import Any

from nic_parameters import FRAME_OVERHEAD, MS, US, WIRE_OVERHEAD, Parameters, value_of


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, weights: dict[Any, float]) -> Any:
        return self.choices(list(weights), list(weights.values()))[0]

    def spread(self, low: float, high: float, usual: tuple[float, float] | None = None) -> float:
        """Log-uniform, with three digits. Two draws in three stay in the `usual` range."""
        if usual and self.chance(2 / 3):
            low, high = usual
        return float(f"{math.exp(self.uniform(math.log(low), math.log(high))):.3g}")

    def time(self, low: float, high: float, usual: tuple[float, float] | None = None) -> str:
        return nanoseconds(self.spread(low, high, usual))

    def rate(self, low: float, high: float, usual: tuple[float, float] | None = None) -> str:
        return f"{round(self.spread(low, high, usual) / 1e6)}Mbps"


def nanoseconds(value: float) -> str:
    whole = round(value)
    return f"{whole // US}us" if whole and whole % US == 0 else f"{whole}ns"


def keeps_up(period: float, bus_bits: int, link: float) -> bool:
    """Whether the bus beats the link at every MTU, although a frame's last beat is short."""
    frames = [mtu + FRAME_OVERHEAD + reth for mtu in (256, 1024, 4096) for reth in (0, 16)]
    return bus_bits / period >= 1.15 * link / 1e9 and all(
        math.ceil(frame * 8 / bus_bits) * period <= (frame + WIRE_OVERHEAD) * 8e9 / link
        for frame in frames)


def port(dice: Dice, link: float) -> Parameters:
    # Slow clocks are the likelier ones, also because they are quicker to simulate.
    clocks = {1: 0.5, 1.6: 0.5, 2: 1, 2.56: 2, 3.2: 3, 4: 4, 5: 3, 6.4: 2, 8: 2, 10: 2}
    widths = (64, 128, 256, 512, 1024, 2048)
    period = dice.pick({p: weight for p, weight in clocks.items() if keeps_up(p, 2048, link)})
    p: Parameters = {
        "clock_period": f"{period}ns",
        "bus_bits": dice.choice([bits for bits in widths if keeps_up(period, bits, link)][:2]),
        "pfc": dice.pick({"design": 6, "mac-signals": 3, "mac-stalls": 1}),
        "states_capabilities": dice.chance(0.5),
        "migreq": dice.chance(0.8),
        "work_conserving": dice.chance(0.8),
    }
    if p["pfc"] != "mac-stalls":
        p |= ({"obeys_pause": False} if dice.chance(0.08)
              else {"pause_reaction": dice.time(500, 99 * US, (500, 3 * US))})
    if dice.chance(0.3):
        p |= {"stall_chance": dice.spread(1e-4, 1e-2), "stall_time": dice.time(10, 40, (20, 20))}
    if dice.chance(0.35):
        p["jitter"] = dice.time(10, 500, (20, 150))
    if dice.chance(0.2):
        p |= {"tail_chance": dice.spread(0.002, 0.05), "tail_scale": dice.time(100, 2 * US)}
    if dice.chance(0.2):
        p |= {"mtu": dice.pick({4096: 5, 2048: 1, 1024: 3, 512: 0.5, 256: 0.5}),
              "declines_other_mtus": dice.chance(0.6)}
    if dice.chance(0.15):
        p["qps"] = dice.choice([1, 2, 4, 8, 16, 32, 64, 256])
    return p


def pacer(dice: Dice, link: float) -> Parameters:
    p: Parameters = {"pacing": dice.pick({"even": 6, "token-bucket": 1.5, "bursts": 2.5})}
    if p["pacing"] != "even":
        size = dice.pick({1536: 1, 4096: 1, 8192: 3, 12288: 1, 16384: 3, 24576: 1, 32768: 2})
        p["burst"] = f"{size}B"
    if dice.chance(0.2):
        p["rate_quantum"] = dice.pick(
            {"0.1Mbps": 2, "1Mbps": 5, "10Mbps": 2, f"{round(link / 1e9)}Mbps": 1})
    if dice.chance(0.05):
        p["restart_after_idle"] = dice.time(20 * MS, 500 * MS)
    return p


def dcqcn_variant(dice: Dice) -> Parameters:
    variant = dice.pick({"nvidia": 5, "paper": 3, "hpcc": 2})
    if variant == "paper":
        return {"alpha_rises_at_cut": True, "alpha_before_cut": dice.chance(0.3),
                "alpha_gain": 1 / dice.choice([16, 64, 256, 256]), "alpha_period": "55us",
                "clamp": "always", "fast_steps": dice.choice([3, 5, 5]), "additive_steps": 0,
                "hyper_grows": dice.chance(0.6), "hyper_halves_periods": dice.chance(0.1),
                "byte_counter": dice.pick({"10000000B": 4, "300000000B": 1, "0B": 3})}
    if variant == "hpcc":
        slow = dice.chance(0.3)
        return {"cut_grid": "first-cnp", "alpha_gain": 1 / 16 if slow else 1 / 256,
                "alpha_period": "55us" if slow else "1us", "fast_steps": 5 if slow else 1}
    p: Parameters = {
        "cut_grid": dice.pick({"none": 6, "free": 3, "first-cnp": 1}),
        "alpha_period": dice.pick({"1us": 4, "4us": 1, "20us": 1, "55us": 1}),
        "fast_steps": dice.pick({1: 6, 2: 1, 3: 1, 5: 2}),
        "additive_steps": dice.pick({0: 2, 1: 4, 2: 1, 5: 2}),
        "clamp": dice.pick({"after-increase": 7, "always": 3}),
    }
    if dice.chance(0.5):
        p |= {"alpha_bits": 10, "initial_alpha": 1023 / 1024}
    if dice.chance(0.3):
        p["byte_counter"] = f"{32767 * 64}B"
        if dice.chance(0.15):
            p["clamp"] = "after-bytes"
    return p


def first_cut(dice: Dice, link: float) -> Parameters:
    cause = dice.pick({"usual": 5, "alpha": 2, "gain": 2, "least": 1, "rate": 0.5})
    if cause == "alpha":
        return {"initial_alpha": round(dice.uniform(0.12, 1), 3)}
    if cause == "gain":
        return {"cut_gain": round(dice.uniform(0.06, 0.89), 3), "least_share": 0.0}
    if cause == "least":
        return {"cut_gain": 1.0, "least_share": round(dice.uniform(0.1, 0.9), 2)}
    if cause == "rate":
        return {"first_cnp_rate": dice.rate(0.3 * link, 0.9 * link)}
    return {}


def cnp_handler(dice: Dice) -> Parameters:
    p: Parameters = {"cnp_reaction": dice.time(US, 900 * US, (US, 10 * US))}
    if dice.chance(0.25):
        p["cnp_handler_gap"] = dice.time(40, US)
    return p


def dcqcn(dice: Dice, link: float) -> Parameters:
    cut_period = dice.spread(2 * US, 200 * US, (3 * US, 50 * US))
    # Increases must be rarer than cuts, or continuous CNPs would not bring it to its floor.
    soonest = max(50 * US, 2.5 * cut_period)
    step = dice.spread(5e6, 500e6, (5e6, 50e6))
    p = dcqcn_variant(dice) | first_cut(dice, link) | cnp_handler(dice) | pacer(dice, link) | {
        "cut_period": nanoseconds(cut_period),
        "defers_cnps": dice.chance(0.6),
        "increase_period": dice.time(soonest, 5 * MS, (soonest, 900 * US)),
        "additive_step": f"{round(step / 1e6)}Mbps",
        "hyper_step": f"{round(step / 1e6) * dice.choice([2, 5, 10, 10])}Mbps",
        "min_rate": dice.rate(1e6, min(10e9, link / 10), (1e6, 1e9)),
        "rate_scope": dice.pick({"qp": 7, "destination": 1.5, "port": 1.5}),
    }
    if p.get("clamp") != "after-bytes" and dice.chance(0.25):
        p["increase_runs_free"] = True
    if dice.chance(0.25):
        ticks = [tick for tick in (256, 1000, 1024, 4000, 4096) if tick <= cut_period / 3]
        p["timer_tick"] = nanoseconds(dice.choice(ticks))
    return p


def timely(dice: Dice, link: float) -> Parameters:
    target = dice.spread(20 * US, 100 * US, (50 * US, 50 * US))
    step = round(link / 1e9 * dice.choice([0.5, 1, 1, 2]))
    return pacer(dice, link) | {
        "delay_target": nanoseconds(target),
        "delay_limit": nanoseconds(target * dice.choice([4, 10, 10])),
        "delay_gain": dice.choice([0.3, 0.5, 0.8, 0.8]), "least_share": 0.0,
        "gradient_rtt": dice.time(10 * US, 40 * US, (20 * US, 20 * US)),
        "gradient_weight": dice.choice([0.25, 0.5, 0.875, 0.875]),
        "additive_step": f"{step}Mbps", "hyper_step": f"{5 * step}Mbps",
        "min_rate": dice.rate(100e6, 1e9),
    }


def pcc(dice: Dice, link: float) -> Parameters:
    return pacer(dice, link) | cnp_handler(dice) | {
        "delay_target": dice.time(8 * US, 30 * US, (13 * US, 13 * US)), "delay_limit": "150us",
        "min_rate": dice.rate(50e6, 1e9),
    }


def window_law(dice: Dice, law: str, link: float) -> Parameters:
    scale = max(1, round(link / 100e9))
    p: Parameters = {"window": dice.choice([128, 256, 256, 512]) * scale,
                     "window_step": dice.choice([0.5, 1.0, 1.0, 2.0])}
    if law == "swift":
        return p | {"delay_target": dice.time(15 * US, 100 * US, (25 * US, 30 * US)),
                    "delay_gain": dice.choice([0.4, 0.8, 0.8]),
                    "flow_scaling": dice.choice(["0ns", "50us", "100us"])}
    if law == "dctcp":
        return p | cnp_handler(dice) | {"alpha_gain": 1 / dice.choice([8, 16, 16, 64])}
    return p | cnp_handler(dice) | {
        "cut_period": dice.time(20 * US, 50 * US, (50 * US, 50 * US)),
        "increase_period": dice.time(55 * US, 300 * US, (55 * US, 55 * US)),
        "byte_counter": f"{150_000 * scale}B", "fast_steps": 5, "additive_steps": 0,
        "clamp": "always", "defers_cnps": dice.chance(0.5), "alpha_rises_at_cut": True,
        "alpha_gain": 1 / 16, "alpha_period": "55us",
    }


def congestion(dice: Dice, link: float) -> Parameters:
    law = dice.pick({"dcqcn": 62, "none": 8, "timely": 7, "swift": 7, "dctcp": 6, "e810": 7,
                     "pcc": 3})
    rate_laws = {"dcqcn": dcqcn, "timely": timely, "pcc": pcc}
    p: Parameters = {"congestion_control": law}
    if law in rate_laws:
        p |= rate_laws[law](dice, link)
    elif law != "none":
        p |= window_law(dice, law, link)
    if dice.chance(0.6 if law in ("swift", "dctcp") else 0.15):
        p |= {"restart_on_loss": True, "restart_share": round(dice.uniform(0.1, 0.5), 2)}
        if "window" not in p:
            p["restart_time"] = dice.time(200 * US, 5 * MS)

    if law in ("dcqcn", "none"):
        interval = dice.pick({0: 2, 1: 2, 4: 1, 8: 1, 16: 1, 32: 1, 64: 2, 128: 1, 256: 3})
        if 0 < interval <= 64 and dice.chance(0.15):
            p["packets_in_flight"] = dice.choice([128, 256, 512]) * max(1, round(link / 100e9))
    else:
        # These laws are clocked by ACKs, so they ask for them often.
        interval = dice.choice([1, 1, 2, 4, 8, 16])
    return p | {"ack_request_interval": interval}


def recovery(dice: Dice, link: float) -> Parameters:
    p: Parameters = {
        "recovery": dice.pick({"go-back-n": 6, "go-back-0": 1.5, "selective-repeat": 2.5}),
        "nak_reaction": dice.time(US, 990 * US, (1.5 * US, 8 * US)),
        "halts_on_nak": dice.chance(0.3),
    }
    if p["recovery"] == "selective-repeat":
        p["selective_sends"] = dice.chance(0.6)
    p |= ({"notices_read_gaps": False} if dice.chance(0.12)
          else {"read_gap_reaction": dice.time(US, 99 * MS, (1.5 * US, 200 * US))})
    if dice.chance(0.3):
        p["messages_in_flight"] = dice.choice([1, 2, 4, 8, 16, 32, 64, dice.randint(3, 127)])
    if dice.chance(0.15):
        p |= {"loss_stall": dice.time(20 * US, 490 * MS, (MS, 490 * MS)),
              "loss_stall_qps": dice.choice([12, round(dice.spread(2, 64))])}
    return p


def timeouts(dice: Dice, link: float) -> Parameters:
    rule = dice.pick({"fixed": 55, "adaptive": 22, "constant": 11, "table": 9, "irn": 3})
    p: Parameters = {"timeout_rule": rule}
    if rule in ("fixed", "adaptive") and dice.chance(0.45):
        p["timeout_floor"] = nanoseconds(4096 * 2 ** dice.choice([5, 8, 10, 12, 15, 16, 16, 17]))
    if rule == "fixed" and dice.chance(0.2):
        p["timeout_scale"] = dice.choice([1.5, 2.0, 2.0, 4.0])
    if rule == "adaptive":
        p |= {"timeout_base": dice.choice(["4194304ns", dice.time(MS, 8 * MS)]),
              "timeout_spread": dice.randint(0, 3), "timeout_repeats": dice.choice([1, 1, 2, 3]),
              "timeout_fall": dice.choice([0, 2, 4])}
        if dice.chance(0.2):
            p["timeout_total"] = dice.time(200 * MS, 2000 * MS)
    elif rule == "constant":
        p["timeout_base"] = dice.time(MS, 1900 * MS, (2 * MS, 100 * MS))
    elif rule == "table":
        base = dice.spread(MS, 10 * MS, (MS, MS))
        p |= {"timeout_base": nanoseconds(base), "timeout_repeats": dice.choice([2, 3, 3, 4]),
              "timeout_late": nanoseconds(base * dice.choice([8, 16, 64, 64])),
              "retry_limit": dice.choice([-1, 10, 12, 12])}
    elif rule == "irn":
        base = dice.spread(MS, 4 * MS)
        p |= {"timeout_base": nanoseconds(base), "timeout_late": nanoseconds(3.2 * base)}
    if rule in ("fixed", "constant"):
        p |= dice.choices([{}, {"timeout_backoff": dice.choice([1.25, 1.5, 2.0, 2.0])},
                           {"retries_for_ever": True}, {"retry_limit": dice.randint(2, 15)}],
                          [55, 22, 10, 13])[0]
    if dice.chance(0.3):
        first = value_of(p.get("timeout_base", "67ms"))
        ticks = [tick for tick in (16384, 65536, 262144, MS, 4194304) if tick <= first / 2]
        p |= {"timeout_tick": nanoseconds(dice.choice(ticks)),
              "timeout_runs_free": dice.chance(0.7)}
    return p


def responder(dice: Dice, link: float) -> Parameters:
    ack_delay = dice.spread(500, 900 * US, (600, 3 * US))
    slowest_nak = min(10 * ack_delay, 990 * US)
    p: Parameters = {
        "ack_delay": nanoseconds(ack_delay),
        "nak_delay": dice.time(500, 990 * US, (ack_delay, slowest_nak)),
        "acks_unasked": dice.chance(0.3),
        "out_of_order": dice.pick({"drop": 6.5, "keep": 2, "accept": 1.5}),
        "duplicates": dice.pick({"always": 6.5, "requested": 2, "ignored": 1.5}),
        "checks_icrc": dice.chance(0.85),
        "read_depth": dice.pick({1: 1, 2: 1, 4: 1, 8: 1, 16: 8, 24: 0.5, 32: 2, 64: 1, 128: 1}),
        "naks_excess_reads": dice.chance(0.7),
    }
    if p["out_of_order"] != "drop":
        p["reorder_window"] = dice.choice([8, 16, 32, 64, 128, 256, 512, dice.randint(4, 500)])
    if dice.chance(0.1):
        p["nak_repeat"] = dice.time(100 * US, 2 * MS, (500 * US, 500 * US))
    if dice.chance(0.1):
        p["ack_dscp"] = dice.choice([46, 48])
    if dice.chance(0.25):
        count = dice.choice([2, 3, 4, 8, 16, 32])
        # The timer lets that many requests of 1,024 bytes arrive.
        shortest = max(US, 1.5 * count * 1106 * 8e9 / link)
        p |= {"ack_coalescing": count, "ack_timer": dice.time(shortest, 100 * US)}
    return p


def cnps(dice: Dice, link: float) -> Parameters:
    if dice.chance(0.08):
        return {"sends_cnps": False}
    return {
        "cnp_delay": dice.time(500, 990 * US, (800, 5 * US)),
        "cnp_interval": "0ns" if dice.chance(0.03) else dice.time(US, MS, (2 * US, 55 * US)),
        "defers_marks": dice.chance(0.35),
        "cnp_timer_runs_free": dice.chance(0.25),
        "cnp_scope": dice.pick({"qp": 5, "source": 2, "port": 3}),
        "cnp_dscp": dice.choices([48, -1, dice.randint(0, 63)], [6, 0.5, 3.5])[0],
        "cnp_on_loss": dice.chance(0.2),
    }


def pipeline(dice: Dice, link: float) -> Parameters:
    size = dice.choice([256, 512, 1024, 2048]) * 1024 * max(1, round(link / 100e9))
    p: Parameters = {"receive_buffer": f"{size}B", "sends_pauses": dice.chance(0.7)}
    fastest = min(95e9, 0.9 * link)
    if dice.chance(0.25):
        p["drain_rate"] = dice.rate(1e9, fastest, (fastest / 4, fastest))
    # A slow path costs at least twice the time of a 1,024-byte packet, so that it does slow down.
    least_cost = 2 * 1106 * 8e9 / value_of(p.get("drain_rate", link))
    if dice.chance(0.25):
        if dice.chance(0.25):
            p |= {"page_size": f"{2**21}B", "cache_entries": dice.choice([8, 16, 32, 48, 64])}
        else:
            p["cache_entries"] = dice.choice([2, 2, 3]) * 2 ** dice.randint(7, 14)
        engines = dice.pick({1: 6, 2: 1, 4: 2, 8: 1})
        quickest = max(400, engines * least_cost)
        p |= {"cache_ways": dice.pick({0: 6, 2: 1, 4: 2, 8: 1}), "parallel_misses": engines,
              "cache_eviction": dice.pick({"lru": 5, "fifo": 2, "random": 3}),
              "miss_time": dice.time(quickest, 4 * quickest)}
    if dice.chance(0.15):
        p["rnr_stall"] = dice.time(10 * US, MS)
    if dice.chance(0.15):
        p |= {"migreq0_time": dice.time(least_cost, 10 * least_cost),
              "migreq0_qps": dice.choice([1, 1, 8, 16])}
    return p


GROUPS = (port, congestion, recovery, timeouts, responder, cnps, pipeline)
