"""Draws short workloads, each of which keeps a wire busy for a few hundred microseconds."""

from dataclasses import replace
from typing import Sequence

from bench import Table
from nic_habits import Dice, nanoseconds
from nic_parameters import US
from workload import LATENCY, THROUGHPUT, Flow, Mechanism, Metric, Workload

KIB = 1024
VERBS = ("write", "write", "send", "read")
# The verbs whose payload the sender transmits.
PUSHES = ("write", "write", "send")
MTUS = (256, 512, 1024, 1024, 1024, 2048, 4096, 4096)
LARGE_MTUS = (1024, 2048, 4096)
SIZES = (512, 1000, *(count * KIB for count in (2, 4, 8, 16, 32, 64, 128, 256, 1024)), 9000, 50_000)
MOST_PACKETS = 2500
# With less than this much of the link's time in flight, the round trip limits a flow.
SHORT_WINDOW = 15 * US


def bytes_in(time: float, link: float) -> int:
    return round(time * link / 8e9)


def headers(dice: Dice) -> Table:
    options: Table = {"ip": 6} if dice.chance(0.15) else {}
    return options | ({"vlan": dice.randint(2, 4000)} if dice.chance(0.15) else {})


def stream(dice: Dice, link: float, *, verbs: Sequence[str] = VERBS, sizes: Sequence[int] = SIZES,
           mtus: Sequence[int] = MTUS, qps: Sequence[int] = (1, 1, 2, 4, 8, 16),
           senders: Sequence[int] = (1, 1, 1, 1, 2, 3), wire_time: float = 200 * US) -> Workload:
    """A flow that fills the link for up to `wire_time`, at times beside a few small messages."""
    verb, mtu, qp_count = dice.choice(verbs), dice.choice(mtus), dice.choice(qps)
    copies = 1 if verb == "read" else dice.choice(senders)
    all_qps = qp_count * copies
    volume = min(bytes_in(wire_time * dice.uniform(0.6, 1), link), MOST_PACKETS * mtu)
    # An incast keeps so little in flight that a sound switch marks nothing.
    in_flight = volume if copies == 1 else bytes_in(20 * US, link)
    size = dice.choice([each for each in sizes if 2 * each * all_qps <= in_flight] or [min(sizes)])
    messages = max(1, min(volume // size, MOST_PACKETS) // all_qps)
    depth = 16 if verb == "read" else 128
    if copies > 1:
        depth = max(1, min(depth, in_flight // (size * all_qps)))

    flows = [Flow(verb, size, messages, depth, qp_count, copies)]
    if dice.chance(0.25):
        flows.append(Flow(dice.choice(VERBS), dice.choice((64, 256)), dice.randint(4, 8), 4))
    mechanisms = Mechanism.NONE if copies == 1 else Mechanism.QUEUE
    if flows[0].bytes_in_flight < bytes_in(SHORT_WINDOW, link):
        mechanisms |= Mechanism.ROUND_TRIP
    return Workload(link, mtu, tuple(flows), headers(dice), mechanisms=mechanisms)


def lone_stream(dice: Dice, link: float, *, verbs: Sequence[str] = PUSHES,
                sizes: Sequence[int] = SIZES, mtus: Sequence[int] = MTUS,
                wire_time: float = 200 * US) -> Workload:
    """A stream on one QP, whose delays no other QP can hide."""
    return stream(dice, link, verbs=verbs, sizes=sizes, mtus=mtus, qps=(1,), senders=(1,),
                  wire_time=wire_time)


def requests(dice: Dice, link: float, *, verbs: Sequence[str] = VERBS,
             depths: Sequence[int] = (1, 1, 2, 4), qps: Sequence[int] = (1, 1, 2, 4)) -> Workload:
    """Messages of one packet, so few at a time that each waits for a round trip."""
    mtu, depth = dice.choice(MTUS), dice.choice(depths)
    size = dice.choice([size for size in (64, 200, 256, 512, 1024, 2048) if size <= mtu])
    flow = Flow(dice.choice(verbs), size, depth * dice.randint(40, 120), depth, dice.choice(qps))
    return Workload(link, mtu, (flow,), headers(dice), metrics=THROUGHPUT + LATENCY,
                    mechanisms=Mechanism.ROUND_TRIP)


def backlog(dice: Dice, link: float, volume: float, senders: int = 1) -> Workload:
    """Senders that have all their messages in flight at once."""
    size, qps = dice.choice((32, 48, 64)) * KIB, dice.choice((1, 2))
    messages = round(volume / (size * qps * senders))
    flow = Flow(dice.choice(PUSHES), size, messages, 128, qps, senders)
    return Workload(link, dice.choice(LARGE_MTUS), (flow,), headers(dice),
                    mechanisms=Mechanism.QUEUE)


def congested_incast(dice: Dice, link: float) -> Workload:
    """Two senders whose queue only congestion control keeps short."""
    workload = backlog(dice, link, 5.5e6, senders=2).using(Mechanism.MARKS)
    return replace(workload, metrics=(Metric("latency_p90"), Metric("latency_p99")))


def paused_backlog(dice: Dice, link: float) -> Workload:
    """A sender that a sound switch must pause shortly before its last message."""
    workload = backlog(dice, link, dice.uniform(2.4e6, 2.6e6))
    held = pause(2 * US, dice.spread(230 * US, 300 * US))
    return workload.using(Mechanism.QUEUE, held, ecn=False)


def beside_marked_flow(dice: Dice, link: float, marked_qps: int) -> Workload:
    """A flow that gets the link only if the QPs of another flow, which is marked, give way."""
    size = dice.choice((4, 8, 16)) * KIB
    messages = max(2, bytes_in(240 * US, link) // (size * (marked_qps + 1)))
    flows = tuple(Flow(dice.choice(PUSHES), size, messages, 128, qps) for qps in (1, marked_qps))
    marks = tuple({"action": "mark", "qp": qp, "at": "0ns", "until": "250us"}
                  for qp in range(1, marked_qps + 1))
    return Workload(link, dice.choice((1024, 2048)), flows, headers(dice), marks,
                    (Metric("goodput", 0), Metric("completion", 0)), Mechanism.MARKS)


def pause(at: float, length: float) -> Table:
    return {"action": "pause", "at": nanoseconds(at), "length": nanoseconds(length)}


def with_drops(dice: Dice, workload: Workload, count: int) -> Workload:
    """Drops packets of the first QP, early enough for later ones to show each gap."""
    step = 0.7 * workload.packets_per_qp / count
    packets = sorted({int((index + dice.uniform(0.2, 0.8)) * step) for index in range(count)})
    return workload.using(Mechanism.LOSS, *({"action": "drop", "packet": each} for each in packets))


def with_tail_drop(workload: Workload, timeout_code: int, rounds: int = 1) -> Workload:
    """Drops the first QP's last packet so many times, which only timeouts can recover."""
    drops = ({"action": "drop", "packet": workload.packets_per_qp - 1, "round": each + 1}
             for each in range(rounds))
    return workload.using(Mechanism.LOSS | Mechanism.TIMEOUT, *drops, timeout_code=timeout_code)


def with_marks(workload: Workload, count: int) -> Workload:
    """Marks early packets of the first QP, far enough apart for each to cut its rate."""
    marks = ({"action": "mark", "qp": 0, "at": f"{3 + 12 * each}us"} for each in range(count))
    return workload.using(Mechanism.MARKS, *marks)
