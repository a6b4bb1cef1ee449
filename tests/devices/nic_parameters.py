"""The independent NIC's habits: their defaults, as in nic/settings.hpp, and their units."""

import re
from types import SimpleNamespace
from typing import Any

Parameters = dict[str, Any]

DEFAULTS: Parameters = dict(
    # The port.
    clock_period="3.2ns", bus_bits=512, stall_chance=0.0, stall_time="20ns", jitter="0ns",
    tail_chance=0.0, tail_scale="500ns", pfc="design", obeys_pause=True, pause_reaction="1us",
    mtu=0, declines_other_mtus=True, qps=4096, states_capabilities=True, migreq=True,
    work_conserving=True, numbers_qps_by_mac=False,
    # The rate limiter.
    pacing="even", burst="16384B", rate_quantum="0Mbps", rate_scope="qp", restart_on_loss=False,
    restart_after_idle="0ns", restart_share=0.25, restart_time="1ms",
    # Congestion control.
    congestion_control="dcqcn", cnp_reaction="3us", cnp_handler_gap="0ns", cut_period="4us",
    defers_cnps=True, cut_grid="none", cut_gain=0.5, least_share=0.5, first_cnp_rate="0Mbps",
    min_rate="1Mbps", initial_alpha=1.0, alpha_gain=5 / 1024, alpha_period="1us",
    alpha_rises_at_cut=False, alpha_before_cut=False, alpha_bits=0, clamp="after-increase",
    increase_period="300us", increase_runs_free=False, timer_tick="0ns", byte_counter="0B",
    fast_steps=1, additive_steps=1, additive_step="5Mbps", hyper_step="50Mbps", hyper_grows=False,
    hyper_halves_periods=False, window=256, window_step=1.0, window_hyper_step=5.0,
    delay_target="50us", delay_limit="500us", delay_gain=0.8, gradient_rtt="20us",
    gradient_weight=0.875, flow_scaling="0ns",
    # The requester.
    recovery="go-back-n", selective_sends=True, nak_reaction="3us", halts_on_nak=False,
    notices_read_gaps=True, read_gap_reaction="3us", ack_request_interval=256,
    messages_in_flight=128, packets_in_flight=0, loss_stall="0ns", loss_stall_qps=12,
    # Timeouts.
    timeout_rule="fixed", timeout_floor="0ns", timeout_scale=1.0, timeout_backoff=1.0,
    timeout_base="4ms", timeout_late="64ms", timeout_repeats=1, timeout_spread=0, timeout_fall=0,
    timeout_total="0ns", timeout_tick="0ns", timeout_runs_free=False, retry_limit=-1,
    retries_for_ever=False,
    # The responder.
    ack_delay="1us", acks_unasked=False, ack_coalescing=1, ack_timer="4us", ack_dscp=-1,
    nak_delay="2us", nak_repeat="0ns", out_of_order="drop", reorder_window=64,
    duplicates="always", checks_icrc=True, read_depth=16, naks_excess_reads=True,
    # CNPs.
    sends_cnps=True, cnp_delay="2us", cnp_interval="4us", defers_marks=False,
    cnp_timer_runs_free=False, cnp_scope="qp", cnp_dscp=48, cnp_on_loss=False,
    # The receive pipeline.
    drain_rate="0Gbps", receive_buffer="524288B", sends_pauses=True, cache_entries=0,
    page_size="4096B", cache_ways=0, cache_eviction="lru", miss_time="1us", parallel_misses=1,
    rnr_stall="0ns", migreq0_time="0ns", migreq0_qps=1,
)

US = 1_000
MS = 1_000_000
UNITS = {
    "ps": 0.001, "ns": 1, "us": US, "ms": MS, "s": 1000 * MS,
    "B": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30,
    "bps": 1, "Kbps": 10**3, "kbps": 10**3, "Mbps": 10**6, "Gbps": 10**9,
}
QUANTITY = re.compile(r"([0-9.]+) ?([A-Za-z]+)")

WINDOW_CONTROLLERS = ("swift", "dctcp", "e810")
# The headers and the FCS of an untagged IPv4 packet in mid-message; then the preamble and the gap.
FRAME_OVERHEAD = 62
WIRE_OVERHEAD = 20


def value_of(value: Any) -> Any:
    """Turns a string with a unit into nanoseconds, bytes or bit/s, and leaves the rest alone."""
    match = QUANTITY.fullmatch(value) if isinstance(value, str) else None
    return round(float(match[1]) * UNITS[match[2]], 3) if match else value


def doubled(value: Any) -> Any:
    match = QUANTITY.fullmatch(value) if isinstance(value, str) else None
    return f"{2 * float(match[1]):.12g}{match[2]}" if match else 2 * value


class Nic(SimpleNamespace):
    """Every parameter as an attribute without its unit, and the rate of the link as `link`."""

    def __init__(self, parameters: Parameters, link_rate: str) -> None:
        unknown = sorted(set(parameters) - set(DEFAULTS))
        if unknown:
            raise ValueError(f"{unknown[0]} is not a parameter of the NIC; see nic/README.md")
        values = {key: value_of(value) for key, value in (DEFAULTS | parameters).items()}
        super().__init__(link=value_of(link_rate), **values)

    @property
    def usual_mtu(self) -> int:
        """1024, or the nearest path MTU that the NIC has."""
        return self.mtu or 1024

    @property
    def frame_bytes(self) -> int:
        return self.usual_mtu + FRAME_OVERHEAD

    @property
    def frame_time(self) -> float:
        return (self.frame_bytes + WIRE_OVERHEAD) * 8e9 / self.link
