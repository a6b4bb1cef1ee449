"""The devices' errata, which no trait describes, each with a workload that it hurts.

A trait beside a fault is one whose definition the fault touches. For example, a receiver that is
slow only with SENDs does have a lower `drain_rate` for those. Blaming that trait is not wrong.
"""

from fault import Catalogue, Plan
from nic_habits import Dice, nanoseconds
from nic_parameters import MS, US
from random_workload import (KIB, LARGE_MTUS, PUSHES, SIZES, lone_stream, pause, paused_backlog,
                             requests, stream, with_drops, with_marks)
from workload import Mechanism, Workload

UNDESCRIBED_FAULTS = Catalogue(are_traits=False)
fault = UNDESCRIBED_FAULTS.add

SMALL_SIZES = [size for size in SIZES if size <= 16 * KIB]
# About what go-back-N loses with each packet, on sound devices.
RECOVERY_TIME = 7 * US


def slowdown(dice: Dice) -> float:
    return dice.spread(2.4, 12)


def slowed(dice: Dice, time: float) -> str:
    return nanoseconds(time * slowdown(dice))


def stalls(dice: Dice, workload: Workload) -> tuple[int, str]:
    """Returns after how many of a sender's packets to stall, and for how long."""
    count = dice.randint(3, 12)
    return (max(2, workload.packets_per_sender // count),
            slowed(dice, workload.wire_time / count))


def steady_loss(dice: Dice, link: float) -> tuple[int, Workload]:
    """Returns a stream of full packets, and after how many of them to lose one."""
    workload = lone_stream(dice, link, sizes=(8 * KIB, 16 * KIB, 64 * KIB), wire_time=90 * US)
    interval = max(5, round(dice.uniform(0.6, 1.2) * RECOVERY_TIME / workload.packet_time))
    return interval, workload.using(Mechanism.LOSS)


@fault("sender")
def context_cache_misses(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES, qps=(24, 40, 64, 100), senders=(1,))
    return ({"cached_contexts": round(workload.flow.qps * dice.uniform(0.4, 0.8)),
             "context_miss_time": slowed(dice, workload.packet_time)}, workload)


@fault("sender")
def slow_message_size(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES, sizes=SMALL_SIZES)
    size = workload.flow.message_size
    return ({"slow_size_min": f"{round(size * dice.uniform(0.6, 1))}B",
             "slow_size_max": f"{round(size * dice.uniform(1, 1.5))}B",
             "slow_size_time": slowed(dice, workload.message_time * workload.flow.senders)},
            workload)


@fault("sender")
def slow_read_requests(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=("read",), sizes=SMALL_SIZES)
    return {"read_request_time": slowed(dice, workload.message_time)}, workload


@fault("sender")
def housekeeping(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES)
    interval, time = stalls(dice, workload)
    return {"housekeeping_every": interval, "housekeeping_time": time}, workload


@fault("sender")
def slow_qp(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES, qps=(4, 6, 8, 16))
    return ({"slow_qp": dice.randrange(1, workload.flow.qps),
             "slow_qp_gap": slowed(dice, workload.wire_time / workload.packets_per_qp)}, workload)


@fault("sender")
def bad_icrc(dice: Dice, link: float) -> Plan:
    interval, workload = steady_loss(dice, link)
    return {"bad_icrc_every": interval}, workload


@fault("sender", "congestion_signals")
def spaced_retransmissions(dice: Dice, link: float) -> Plan:
    workload = with_drops(dice, lone_stream(dice, link), dice.randint(2, 4))
    return {"retransmission_gap": slowed(dice, 10 * workload.packet_time)}, workload


@fault("sender", bulky=True)
def late_resume(dice: Dice, link: float) -> Plan:
    return {"resume_delay": dice.time(700 * US, 5 * MS)}, paused_backlog(dice, link)


@fault("receiver", "drain_rate")
def slow_sends(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=("send",), sizes=SMALL_SIZES).using(Mechanism.QUEUE)
    return {"receive_wqe_time": slowed(dice, workload.message_time)}, workload


@fault("receiver", "drain_rate")
def slow_partial_lines(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES, sizes=(1000, 1500, 3000, 4100, 9000))
    return ({"partial_line_time": slowed(dice, workload.message_time)},
            workload.using(Mechanism.QUEUE))


@fault("receiver")
def slow_read_responses(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=("read",), qps=(1, 2, 4))
    return {"response_gap": slowed(dice, workload.packet_time * workload.flow.qps)}, workload


@fault("receiver", "drain_rate")
def silent_discards(dice: Dice, link: float) -> Plan:
    interval, workload = steady_loss(dice, link)
    return {"discard_every": interval}, workload


@fault("receiver")
def phantom_marks(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES, qps=(1, 1, 2), senders=(1,)).using(Mechanism.MARKS)
    return {"phantom_mark_every": workload.packets_per_sender // dice.randint(8, 24) | 1}, workload


@fault("receiver", "drain_rate")
def stray_pauses(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES).using(Mechanism.QUEUE)
    interval, time = stalls(dice, workload)
    return {"stray_pause_every": interval, "stray_pause_time": time}, workload


@fault("receiver")
def stall_after_nak(dice: Dice, link: float) -> Plan:
    workload = with_drops(dice, stream(dice, link, verbs=PUSHES, qps=(1, 2, 4)), dice.randint(1, 2))
    return {"nak_stall": slowed(dice, workload.wire_time)}, workload.using(Mechanism.QUEUE)


@fault("receiver")
def discards_marked(dice: Dice, link: float) -> Plan:
    workload = with_marks(requests(dice, link, verbs=PUSHES, depths=(1,)), 1)
    return ({"discards_marked": True},
            workload.using(Mechanism.LOSS | Mechanism.TIMEOUT, timeout_code=dice.randint(8, 14)))


@fault("receiver")
def echoed_marks(dice: Dice, link: float) -> Plan:
    workload = with_marks(lone_stream(dice, link, mtus=LARGE_MTUS, wire_time=120 * US), 1)
    return ({"mark_echoes": dice.randint(10, 40), "mark_echo_gap": dice.time(10 * US, 40 * US)},
            workload)


@fault("switch")
def drops_one_length(dice: Dice, link: float) -> Plan:
    interval, workload = steady_loss(dice, link)
    return ({"drop_every": interval, "min_length": f"{workload.mtu}B",
             "max_length": f"{workload.mtu + 128}B"}, workload)


@fault("switch")
def drops_short_frames(dice: Dice, link: float) -> Plan:
    workload = requests(dice, link, verbs=PUSHES, depths=(1,))
    return ({"drop_every": dice.randint(15, 39), "max_length": "100B"},
            workload.using(Mechanism.LOSS | Mechanism.TIMEOUT, timeout_code=dice.randint(8, 14)))


@fault("switch")
def flips_bits(dice: Dice, link: float) -> Plan:
    interval, workload = steady_loss(dice, link)
    return {"corrupt_every": interval, "min_length": "256B"}, workload


@fault("switch")
def reorders(dice: Dice, link: float) -> Plan:
    interval, workload = steady_loss(dice, link)
    return ({"recirculate_every": interval, "min_length": "256B",
             "recirculation_time": slowed(dice, workload.packet_time)}, workload)


@fault("switch", "ecn_kmin")
def marks_jumbo_frames(dice: Dice, link: float) -> Plan:
    workload = lone_stream(dice, link, sizes=(4 * KIB, 16 * KIB, 64 * KIB), mtus=(2048, 4096))
    return ({"mark_every": workload.packets_per_sender // dice.randint(6, 20),
             "min_length": "1600B"}, workload.using(Mechanism.MARKS))


@fault("switch")
def slow_port(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link).using(Mechanism.QUEUE)
    # The senders are on the first ports, and the receiver is on the next.
    port = 0 if workload.flow.verb == "read" else workload.flow.senders
    return {"shaped_port": port, "shaper_rate": dice.rate(link / 12, link / 2.2)}, workload


@fault("switch")
def slow_ipv6(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link).using(Mechanism.QUEUE, ip=6)
    return {"ipv6_gap": slowed(dice, workload.packet_time)}, workload


@fault("switch")
def scrubbing(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link).using(Mechanism.QUEUE)
    interval, time = stalls(dice, workload)
    return {"scrub_every": interval, "scrub_time": time}, workload


@fault("switch")
def stuck_after_pause(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES)
    held = pause(workload.wire_time * dice.uniform(0.1, 0.5), dice.spread(5 * US, 20 * US))
    return ({"resume_delay": slowed(dice, workload.wire_time)},
            workload.using(Mechanism.QUEUE, held))
