"""The truth about the independent NIC at its port, derived from its code in nic/."""

import math

from nic_parameters import WINDOW_CONTROLLERS, WIRE_OVERHEAD, Nic, Parameters
from truth import Truth, absent, between, exactly

Truths = dict[str, Truth]

DCQCN_TRAITS = ("first_cut", "cut_period", "increase_period", "additive_step", "min_rate")
# An endless series of timeouts is followed one past the range of sender.retry_count.
ENDLESS_RETRIES = 16
# At code 1 an adaptive timer with a set total runs out very often, and only its first time counts.
LONGEST_SERIES = 500
# The mean of the Pareto tail in Context::with_noise, as a multiple of its scale.
TAIL_MEAN = 2.8


def truth_of(parameters: Parameters, link_rate: str) -> Truths:
    """Every sender and receiver trait. Parameters that are missing take their defaults."""
    nic = Nic(parameters, link_rate)
    sender = requester_truths(nic) | timeout_truths(nic) | congestion_truths(nic)
    receiver = responder_truths(nic) | cnp_truths(nic) | pipeline_truths(nic)
    return ({f"sender.{name}": truth for name, truth in sender.items()}
            | {f"receiver.{name}": truth for name, truth in receiver.items()})


def round_up(value: float, step: float) -> float:
    return math.ceil(value / step - 1e-9) * step if step else value


def at_port(nic: Nic, delay: float, blur: float = 0) -> Truth:
    """A delay inside the NIC, as its port shows it.

    The MAC hands over the last beat one or two cycles after the last bit. The delay is rounded up
    to whole cycles, and the answer's first beat moves one cycle later and then crosses the MAC.
    """
    cycle = nic.clock_period
    stall = round_up(nic.stall_time, cycle) if nic.stall_chance else 0
    return between(round(round_up(delay, cycle) + 2 * cycle, 3),
                   round(round_up(delay + blur, cycle) + 4 * cycle + stall, 3))


def answer(nic: Nic, delay: float, blur: float = 0) -> Truth:
    """As `at_port`, with the answer's noise. The range holds its least, median and mean."""
    return at_port(nic, delay, blur + nic.jitter + nic.tail_chance * nic.tail_scale * TAIL_MEAN)


def between_qps(nic: Nic, value: object) -> Truth:
    return exactly(value, "" if nic.qps > 1 else "it has only one QP")


def requester_truths(nic: Nic) -> Truths:
    windows = [nic.packets_in_flight] if nic.packets_in_flight else []
    if nic.congestion_control in WINDOW_CONTROLLERS:
        windows.append(nic.window)
    window = min(windows, default=math.inf)
    # The packet that fills a window asks for an ACK, if no other in flight does.
    if not nic.ack_request_interval:
        interval = exactly(window if windows else "unlimited")
    elif nic.ack_request_interval <= window:
        interval = exactly(nic.ack_request_interval)
    else:
        interval = between(1, window)

    if nic.pfc == "mac-stalls":
        pfc_reaction = between(0, 4 * nic.clock_period)
    else:
        pfc_reaction = at_port(nic, nic.pause_reaction) if nic.obeys_pause else exactly("never")
    stalls = nic.loss_stall and nic.qps > nic.loss_stall_qps
    truths = {
        "recovery": exactly(nic.recovery),
        # Unless it halts, the retransmission waits for the frame that is on the wire.
        "nak_reaction": answer(nic, nic.nak_reaction, 0 if nic.halts_on_nak else nic.frame_time),
        "read_gap_reaction": (
            answer(nic, nic.read_gap_reaction) if nic.notices_read_gaps
            else exactly("never", "only its timeout recovers a READ, so there is no reaction")),
        "messages_in_flight": exactly(min(nic.messages_in_flight, window, 128)),
        "ack_request_interval": interval,
        "work_conserving": between_qps(nic, nic.work_conserving),
        "loss_stall": at_port(nic, nic.loss_stall) if stalls else between_qps(nic, 0),
        "pfc_reaction": pfc_reaction,
    }
    if nic.retry_limit == 0:
        truths["recovery"] = truths["nak_reaction"] = absent("a NAK makes its QP fail")
    return truths


def retry_limit(nic: Nic) -> int:
    return 7 if nic.retry_limit < 0 else nic.retry_limit


def is_endless(nic: Nic) -> bool:
    return nic.retries_for_ever and retry_limit(nic) == 7 and nic.timeout_rule != "adaptive"


def adaptive_series(nic: Nic, first: float, cap: float) -> list[float]:
    total = nic.timeout_total or retry_limit(nic) * cap
    series = [min(first, cap)]
    waited = series[0]
    while waited < total - 1e-3 and len(series) < LONGEST_SERIES:
        doubles = len(series) % nic.timeout_repeats == 0
        series.append(min(cap, series[-1] * (2 if doubles else 1)))
        waited += series[-1]
    return series


def timeout_series(nic: Nic, code: int) -> list[list[float]]:
    """Each series of timeouts that a silent peer can see. The last of one ends in failure."""
    coded = max(4096 * 2**code * nic.timeout_scale, nic.timeout_floor)
    base, late = nic.timeout_base, nic.timeout_late
    turns = range(1 + (ENDLESS_RETRIES if is_endless(nic) else retry_limit(nic)))
    if nic.timeout_rule == "adaptive":
        wanted = [adaptive_series(nic, base * 2**shift, coded)
                  for shift in range(nic.timeout_spread + 1)]
    elif nic.timeout_rule == "table":
        wanted = [[base if turn < nic.timeout_repeats else late for turn in turns]]
    elif nic.timeout_rule == "irn":
        # The choice depends on how many packets are in flight when the timer starts.
        wanted = [[base if turn < short else late for turn in turns]
                  for short in (0, 1, len(turns))]
    else:
        first = coded if nic.timeout_rule == "fixed" else base
        wanted = [[first * nic.timeout_backoff**turn for turn in turns]]

    # A free-running timer counts one more tick, of which the first timeout loses any part.
    extra = nic.timeout_tick if nic.timeout_runs_free else 0
    longest = [[round_up(timeout, nic.timeout_tick) + extra for timeout in one] for one in wanted]
    return longest + [[one[0] - extra, *one[1:]] for one in longest]


def span(values: list[float], slack: float = 0) -> Truth:
    return between(min(values), max(values) + slack)


def timeout_truths(nic: Nic) -> Truths:
    series = timeout_series(nic, 14)
    slack = nic.clock_period + (nic.stall_time if nic.stall_chance else 0)
    ratios = [(one[-2] / one[0]) ** (1 / (len(one) - 2)) for one in series if len(one) > 2]
    retries = [len(one) - 1 for one in series]
    rule = nic.timeout_rule if nic.timeout_rule in ("fixed", "adaptive") else "ignores-code"
    truths = {
        "timeout_rule": exactly(rule),
        "ack_timeout": (span([one[0] for one in series], slack) if max(retries)
                        else absent("it never retransmits")),
        "min_timeout": span([one[0] for one in timeout_series(nic, 1)], slack),
        "timeout_backoff": span(ratios) if ratios else absent("it retransmits at most once"),
        "retry_count": span(retries),
        "give_up_time": span([sum(one) for one in series], slack * (1 + max(retries))),
    }
    if is_endless(nic):
        truths |= {"retry_count": exactly("unlimited"), "give_up_time": exactly("never")}
    return truths


def quantised(nic: Nic, rate: float) -> float:
    quantum = nic.rate_quantum
    return max(1, rate // quantum) * quantum if quantum and rate < nic.link else rate


def first_share(nic: Nic, wait: float) -> float:
    """What the first cut leaves of the limit, if it comes `wait` after its CNP."""
    def truncated(alpha: float) -> float:
        units = 2**nic.alpha_bits
        return math.floor(alpha * units) / units if nic.alpha_bits else alpha

    alpha = truncated(nic.initial_alpha)
    for _ in range(int(wait // nic.alpha_period)):
        alpha = truncated(alpha * (1 - nic.alpha_gain))
    if nic.alpha_rises_at_cut and nic.alpha_before_cut:
        alpha = truncated((1 - nic.alpha_gain) * alpha + nic.alpha_gain)
    return max(nic.least_share, 1 - alpha * nic.cut_gain)


def grid_wait(nic: Nic) -> float:
    """The longest time for which a cut waits for its grid."""
    return 0 if nic.cut_grid == "none" else round_up(nic.cut_period, nic.timer_tick)


def first_cut(nic: Nic) -> Truth:
    start = min(nic.first_cnp_rate or nic.link, nic.link)
    waits = [0 if nic.cut_grid == "free" else grid_wait(nic), grid_wait(nic)]
    return span([quantised(nic, max(nic.min_rate, start * first_share(nic, wait))) / nic.link
                 for wait in waits])


def pacing_burst(nic: Nic) -> Truth:
    if nic.pacing == "bursts":
        return exactly(max(1, math.ceil(nic.burst / nic.usual_mtu)) * nic.frame_bytes)
    if nic.pacing == "token-bucket":
        # A QP that always has data is paced evenly. After a rest it sends the bucket and what
        # accrues meanwhile, which at half of the link's rate is as much again.
        return between(nic.frame_bytes, 2 * nic.burst + nic.frame_bytes)
    return exactly(nic.frame_bytes)


def dcqcn_truths(nic: Nic) -> Truths:
    cut = first_cut(nic)
    # The wire shows the new rate only when the frame, the burst or the bucket is used up.
    hidden = nic.frame_time
    if nic.pacing == "bursts":
        hidden *= pacing_burst(nic).high / nic.frame_bytes
    elif nic.pacing == "token-bucket":
        hidden += nic.burst * 8e9 / (nic.link * max(1 - cut.high, 0.01))

    cut_period = round_up(nic.cut_period, nic.timer_tick)
    shortest = cut_period - (nic.timer_tick if nic.cut_grid == "none" else 0)
    increase_period = round_up(nic.increase_period, nic.timer_tick)
    is_hurried = nic.hyper_halves_periods and (nic.additive_steps or nic.byte_counter)

    # A target is twice the new rate less the old, so quantised rates blur a lone step.
    step = nic.additive_step
    blur = 3 * nic.rate_quantum / nic.additive_steps if nic.additive_steps else 0
    hidden_step = "its rates are quantised more coarsely than the step" if blur >= step else ""
    if nic.clamp == "after-bytes" and not nic.byte_counter:
        hidden_step = "its target rate never leaves the link's rate"

    floor = quantised(nic, nic.min_rate)
    outruns_cuts = increase_period <= cut_period
    return {
        "cnp_reaction": at_port(nic, nic.cnp_reaction, grid_wait(nic) + hidden),
        "first_cut": cut,
        "cut_period": between(max(shortest, nic.cnp_handler_gap),
                              max(cut_period, nic.cnp_handler_gap)),
        "increase_period": between(increase_period / (2 if is_hurried else 1), increase_period),
        "additive_step": between(max(0, step - blur), step + blur, hidden_step),
        "min_rate": between(floor, nic.link if outruns_cuts else floor),
        "rate_scope": between_qps(nic, nic.rate_scope),
    }


def other_cnp_truths(nic: Nic) -> Truths:
    """For a law that takes CNPs and is not DCQCN on a rate. A loose fit may be left out."""
    law = nic.congestion_control
    truths = {name: absent(f"{law} has no such parameter") for name in DCQCN_TRAITS}
    truths["rate_scope"] = between_qps(nic, "qp")
    if law == "pcc":
        reason = "it acts at the next ACK, so its reaction depends on the round trip"
        truths["first_cut"] = exactly(0.8, "the first cut lasts for only one round trip")
        truths["min_rate"] = exactly(quantised(nic, nic.min_rate))
    else:
        reason = "it cuts a window, so whether and when its rate falls depends on the round trip"
        truths["first_cut"] = between(first_share(nic, 0), 1, reason)
    # The cut shows at the latest when a window of packets has passed.
    reaction = at_port(nic, nic.cnp_reaction, grid_wait(nic) + nic.window * nic.frame_time)
    truths["cnp_reaction"] = between(reaction.low, reaction.high, reason)
    if law == "e810":
        timers = dcqcn_truths(nic)
        for name in ("cut_period", "increase_period"):
            truths[name] = between(timers[name].low, timers[name].high,
                                   "the timer moves a window, and not a rate")
    return truths


def congestion_truths(nic: Nic) -> Truths:
    law = nic.congestion_control
    signals = [signal for signal, slows in (("cnp", law in ("dcqcn", "dctcp", "e810", "pcc")),
                                            ("delay", law in ("timely", "swift", "pcc")),
                                            ("loss", nic.restart_on_loss)) if slows]
    if law == "dcqcn":
        truths = dcqcn_truths(nic)
    elif "cnp" in signals:
        truths = other_cnp_truths(nic)
    else:
        truths = {name: absent("it ignores CNPs") for name in (*DCQCN_TRAITS, "rate_scope")}
        truths["cnp_reaction"] = exactly("never")

    limit = "window" if law in WINDOW_CONTROLLERS else "rate"
    is_paced = limit == "rate" and (signals or nic.restart_after_idle)
    return truths | {
        "congestion_signals": exactly(signals),
        "congestion_limit": exactly(limit) if signals else absent("no signal slows it down"),
        "pacing_burst": pacing_burst(nic) if is_paced else absent("it never limits a rate"),
    }


def responder_truths(nic: Nic) -> Truths:
    # An ACK covers only the requests that are served before its timer runs out.
    spacing = (64 + WIRE_OVERHEAD) * 8e9 / min(nic.drain_rate or nic.link, nic.link)
    coalescing = min(nic.ack_coalescing, 1 + int(nic.ack_timer // spacing))
    return {
        "ack_delay": answer(nic, nic.ack_delay + (nic.ack_timer if nic.ack_coalescing > 1 else 0)),
        "nak_delay": (absent("the first packet past a gap draws no NAK")
                      if nic.out_of_order == "accept" else answer(nic, nic.nak_delay)),
        "acks_duplicates": exactly(nic.duplicates != "ignored"),
        "checks_icrc": exactly(nic.checks_icrc),
        "out_of_order": exactly(nic.out_of_order),
        "reorder_window": exactly(0 if nic.out_of_order == "drop" else nic.reorder_window),
        "ack_coalescing": exactly(coalescing),
        "read_depth": exactly(nic.read_depth),
    }


def cnp_truths(nic: Nic) -> Truths:
    if not nic.sends_cnps:
        truths = {name: absent("it sends no CNPs")
                  for name in ("cnp_interval", "cnp_scope", "cnp_dscp")}
        return truths | {"cnp_delay": exactly("never"), "cnp_on_loss": exactly(False)}
    interval = nic.cnp_interval
    waits_for_edge = nic.cnp_timer_runs_free and nic.defers_marks
    return {
        "cnp_delay": answer(nic, nic.cnp_delay, interval if waits_for_edge else 0),
        # This is the interval under continuous marks. A free-running timer that drops marks also
        # lets two lone CNPs come closer, one on each side of its edge.
        "cnp_interval": (exactly(interval) if interval else
                         between(0, nic.frame_time, "each mark draws a CNP, at the tester's pace")),
        "cnp_scope": (between_qps(nic, nic.cnp_scope) if interval
                      else absent("it has no limit on CNPs to share")),
        # A NIC that copies the marked packet's DSCP shows 26, which is the tester's default.
        "cnp_dscp": exactly(26 if nic.cnp_dscp < 0 else nic.cnp_dscp),
        "cnp_on_loss": exactly(nic.cnp_on_loss),
    }


def pipeline_truths(nic: Nic) -> Truths:
    cached = nic.cache_entries * nic.page_size if nic.miss_time else 0
    return {
        "drain_rate": exactly(nic.drain_rate if 0 < nic.drain_rate < nic.link else "unlimited"),
        "address_cache": exactly(int(cached) if 0 < cached <= 2**28 else "unlimited"),
        "rnr_stalls_port": between_qps(nic, nic.rnr_stall > 0),
        "migreq0_slow_path": exactly(nic.migreq0_time > 0 and nic.qps >= nic.migreq0_qps),
    }
