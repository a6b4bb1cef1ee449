"""Kinds of scenario, each with the faults that it can suffer from."""

from dataclasses import dataclass
from random import Random
from typing import Any, Callable

from deviations import Draw, between, count, kilobytes, one_of, or_never, share
from puzzle import Stage, Table, Watch

HOSTS = ("sender", "receiver")


@dataclass(frozen=True)
class Kind:
    name: str
    draw: Callable[[Random], Stage]
    faults: dict[str, Draw]


KINDS: list[Kind] = []


def suffers_from(faults: dict[str, Draw]) -> Callable[[Callable[[Random], Stage]], None]:
    return lambda draw: KINDS.append(Kind(draw.__name__.replace("_", "-"), draw, faults))


def flow(**keys: Any) -> Table:
    return {"mtu": 4096} | keys


def event(action: str, **keys: Any) -> Table:
    return {"action": action} | keys


def us(microseconds: int) -> str:
    return f"{microseconds}us"


def held(messages: int, length: str, **keys: Any) -> Table:
    """A flow that piles up in the switch, whose way out is paused for a time."""
    return {"flow": [flow(messages=messages, **keys)],
            "event": [event("pause", at="0ns", length=length)]}


@suffers_from({"sender.nak_reaction": between(40, 1000, "us"),
               "receiver.nak_delay": between(40, 1000, "us"),
               "sender.recovery": one_of("go-back-0"),
               "sender.congestion_signals": one_of(["cnp", "loss"]),
               "receiver.out_of_order": one_of("accept"),
               "receiver.cnp_on_loss": one_of(True),
               "receiver.drain_rate": between(10, 70, "Gbps")})
def lossy_writes(random: Random) -> Stage:
    drops = [event("drop", packet=512 * message + random.randint(300, 480)) for message in range(3)]
    return Stage({"flow": [flow(messages=3, message_size="2MiB")], "event": drops}, HOSTS)


@suffers_from({"receiver.reorder_window": count(2, 8)})
def selective_repeat(random: Random) -> Stage:
    drops = [event("drop", packet=random.randint(20, 200))]
    return Stage({"flow": [flow(messages=2, message_size="2MiB")], "event": drops}, HOSTS,
                 Watch("retransmitted"),
                 expected={"sender.recovery": "selective-repeat", "receiver.out_of_order": "keep",
                           "receiver.reorder_window": "unlimited"})


@suffers_from({"sender.read_gap_reaction": between(100, 50_000, "us"),
               "sender.loss_stall": between(0.3, 500, "ms")})
def lossy_reads(random: Random) -> Stage:
    qps = random.randint(12, 16)
    flows = [flow(verb="read", qps=qps, messages=4, message_size="16KiB"),
             flow(verb="read", messages=random.randint(50, 100), message_size="1KiB", depth=1)]
    drops = [event("drop", qp=qp, packet=1) for qp in range(qps)]
    return Stage({"flow": flows, "event": drops}, ("sender",))


@suffers_from({"sender.ack_timeout": between(100, 1500, "ms"),
               "sender.timeout_backoff": share(1.3, 2),
               "sender.retry_count": count(0, 2)})
def lost_tail(random: Random) -> Stage:
    messages = random.randint(2, 8)
    drops = [event("drop", packet=16 * messages - 1, round=round_)
             for round_ in range(1, random.randint(4, 5))]
    return Stage({"flow": [flow(messages=messages)], "event": drops}, HOSTS)


@suffers_from({"sender.timeout_rule": one_of("adaptive", "ignores-code"),
               "sender.min_timeout": between(20, 60, "ms")})
def lost_tail_at_a_short_timeout(random: Random) -> Stage:
    messages = random.randint(2, 8)
    return Stage({"flow": [flow(messages=messages, timeout_code=10)],
                  "event": [event("drop", packet=16 * messages - 1)]}, HOSTS, Watch("completion"))


@suffers_from({"sender.give_up_time": between(485, 500, "ms")})
def late_answer_to_the_last_retry(random: Random) -> Stage:
    events = [event("drop", packet=0, round=round_) for round_ in range(1, 8)]
    events.append(event("delay", packet=0, round=8, delay=f"{random.randint(45, 55)}ms"))
    return Stage({"flow": [flow(messages=1, message_size="1KiB")], "event": events}, HOSTS)


@suffers_from({"sender.ack_request_interval": one_of(1024, "unlimited")})
def lost_tail_of_a_long_message(random: Random) -> Stage:
    packets = random.randint(100, 300)
    return Stage({"flow": [flow(messages=1, message_size=f"{4 * packets}KiB")],
                  "event": [event("drop", packet=packets - 1)]}, HOSTS, Watch("retransmitted"),
                 expected={"sender.ack_request_interval": 4})


@suffers_from({"receiver.acks_duplicates": one_of(False),
               "sender.ack_timeout": between(100, 1500, "ms")})
def lost_ack(random: Random) -> Stage:
    messages = random.randint(2, 8)
    # A message has 16 packets. The number of ACKs depends on the devices, so go by the last PSN.
    return Stage({"flow": [flow(messages=messages)],
                  "event": [event("drop", on="ack", packet=16 * messages - 1)]}, HOSTS)


@suffers_from({"receiver.checks_icrc": one_of(False)})
def damaged_packet(random: Random) -> Stage:
    damage = [event("corrupt", packet=100 * part + random.randrange(20)) for part in range(4)]
    return Stage({"flow": [flow(messages=32)], "event": damage}, ("receiver",),
                 Watch("sequence_naks", "min"))


@suffers_from({"sender.messages_in_flight": count(1, 48),
               "receiver.ack_delay": between(8, 500, "us"),
               "switch.latency": between(5, 100, "us")})
def small_messages(random: Random) -> Stage:
    return Stage({"flow": [flow(messages=random.randint(500, 900), message_size="2KiB")]}, HOSTS,
                 link={"delay": us(random.randint(4, 8))})


@suffers_from({"receiver.ack_coalescing": count(12, 64)})
def shallow_send_queue(random: Random) -> Stage:
    return Stage({"flow": [flow(messages=random.randint(200, 400), message_size="2KiB", depth=8)]},
                 HOSTS, Watch("goodput", "min"))


@suffers_from({"receiver.read_depth": count(1, 8)})
def deep_reads(random: Random) -> Stage:
    return Stage({"flow": [flow(verb="read", messages=random.randint(20, 40))]}, HOSTS)


@suffers_from({"sender.congestion_limit": one_of("window")})
def long_link(random: Random) -> Stage:
    return Stage({"flow": [flow(messages=random.randint(80, 120), mtu=256)]}, HOSTS,
                 Watch("goodput", "min"), link={"delay": us(random.randint(8, 10))})


@suffers_from({"sender.pacing_burst": kilobytes(32, 64)})
def paced_flow_to_a_slow_port(random: Random) -> Stage:
    """Small requests wait in the switch behind each burst."""
    flows = [flow(messages=random.randint(8, 16), mtu=1024, rate="10Gbps"),
             flow(messages="unlimited", message_size="64B", depth=1)]
    return Stage({"flow": flows}, ("sender", "switch", "receiver"), Watch("latency_max", flow=1),
                 usage={"receiver.rate": "25Gbps"})


@suffers_from({"switch.rewrites_dscp": one_of(True)})
def pausing_receiver(random: Random) -> Stage:
    """The receiver pauses the class that it sees, which the switch does not keep lossless."""
    return Stage({"flow": [flow(messages=random.randint(24, 30), ecn=False)]},
                 ("switch", "receiver"), Watch("retransmitted"),
                 expected={"receiver.drain_rate": "40Gbps"})


@suffers_from({"receiver.drain_rate": between(2, 70, "Gbps"),
               "receiver.address_cache": kilobytes(1100, 3500),
               "receiver.migreq0_slow_path": one_of(True)})
def bulk_writes(random: Random) -> Stage:
    return Stage({"flow": [flow(messages=2, message_size=f"{random.randint(4000, 5000)}KiB")]},
                 HOSTS, usage={"sender.sends_migreq0": True})


@suffers_from({"receiver.rnr_stalls_port": one_of(True),
               "receiver.drain_rate": between(5, 50, "Gbps")})
def starved_sends(random: Random) -> Stage:
    flows = [flow(verb="send", messages=8, message_size="1KiB"),
             flow(messages=random.randint(40, 80))]
    return Stage({"flow": flows}, ("receiver",), Watch("goodput", "min", flow=1),
                 usage={"receiver.receive_buffers": random.randint(1, 4)})


@suffers_from({"sender.work_conserving": one_of(False), "sender.rate_scope": one_of("port")})
def two_classes(random: Random) -> Stage:
    flows = [flow(messages=random.randint(60, 100)),
             flow(messages="unlimited", dscp=10, rate=f"{random.randint(2, 8)}Gbps")]
    cnps = [event("cnp", qp=1, at=us(at)) for at in (20, 30)]
    return Stage({"flow": flows, "event": cnps}, ("sender",))


@suffers_from({"sender.first_cut": share(0.1, 0.3),
               "sender.increase_period": between(1000, 5000, "us")})
def one_mark(random: Random) -> Stage:
    return Stage({"flow": [flow(messages=random.randint(120, 160))],
                  "event": [event("mark", packet=random.randint(10, 50))]}, HOSTS)


@suffers_from({"sender.cut_period": between(2, 6, "us"),
               "receiver.cnp_interval": between(1, 6, "us")})
def burst_of_marks(random: Random) -> Stage:
    """Either end alone would pace the cuts well enough."""
    return Stage({"flow": [flow(messages=random.randint(24, 40))],
                  "event": [event("mark", at="20us", until=us(random.randint(55, 65)))]},
                 HOSTS, Watch("latency_max"),
                 expected={"sender.cut_period": "50us", "receiver.cnp_interval": "50us"})


@suffers_from({"sender.min_rate": between(2, 10, "Gbps"),
               "sender.cut_period": between(50, 200, "us"),
               "receiver.cnp_interval": between(50, 1000, "us"),
               "receiver.cnp_dscp": count(24, 31)})
def steady_marks(random: Random) -> Stage:
    """The sender must slow down, even while the data's own class is paused on the way back."""
    length = random.randint(220, 280)
    events = [event("mark", at="0ns", until=us(length)),
              event("pause", on="ack", at="0ns", length=us(length - 50))]
    return Stage({"duration": us(length), "warmup": "100us", "event": events,
                  "flow": [flow(messages="unlimited")]}, HOSTS, Watch("steady_goodput"))


@suffers_from({"sender.additive_step": between(5, 50, "Mbps")})
def recovery_from_a_low_rate(random: Random) -> Stage:
    """Cuts that follow an increase lower the target, which only the steps can raise again."""
    cnps = [event("cnp", at=us(10 + 75 * round_ + 5 * cut))
            for round_ in range(16) for cut in range(4)]
    return Stage({"duration": us(random.randint(1600, 1800)), "warmup": "1250us", "event": cnps,
                  "flow": [flow(messages="unlimited", mtu=1024)]},
                 ("sender",), Watch("steady_goodput", "min"), link={"rate": "10Gbps"},
                 expected={"sender.increase_period": "50us", "sender.additive_step": "500Mbps"})


@suffers_from({"sender.cnp_reaction": or_never(between(100, 1000, "us")),
               "receiver.cnp_delay": or_never(between(100, 1000, "us")),
               "receiver.cnp_scope": one_of("port"),
               "switch.ecn_point": one_of("enqueue"),
               "switch.ecn_kmin": one_of("never")})
def incast(random: Random) -> Stage:
    """Small requests wait in the queue that the senders build before they slow down."""
    flows = [flow(senders=random.randint(4, 6), messages=random.randint(28, 36)),
             flow(messages="unlimited", message_size="64B", depth=1, ecn=False)]
    return Stage({"flow": flows}, ("switch",), Watch("latency_max", flow=1))


@suffers_from({"switch.mtu": one_of("1500B", "2200B", "4096B")})
def jumbo_frames(random: Random) -> Stage:
    return Stage({"flow": [flow(messages=random.randint(4, 8))]}, ("switch",), reaches_tap=False)


@suffers_from({"switch.ecn_kmin": kilobytes(20, 200)})
def short_queue(random: Random) -> Stage:
    return Stage(held(random.randint(4, 5), "100us", mtu=1024), ("switch",), Watch("switch_marked"))


@suffers_from({"switch.ecn_kmax": kilobytes(450, 750), "switch.ecn_pmax": share(0.6, 1)})
def passing_queue(random: Random) -> Stage:
    return Stage(held(random.randint(13, 16), "200us", mtu=1024), ("switch",),
                 Watch("switch_marked"))


@suffers_from({"switch.pfc_xoff": kilobytes(100, 900)})
def shallow_queue(random: Random) -> Stage:
    return Stage(held(random.randint(16, 24), "200us", ecn=False), ("switch",),
                 Watch("switch_pauses"))


@suffers_from({"switch.buffer_alpha": share(0.5, 8)})
def shared_buffer(random: Random) -> Stage:
    return Stage({"flow": [flow(senders=4, messages=random.randint(24, 30), ecn=False)]},
                 ("switch",), Watch("switch_pauses"))


@suffers_from({"switch.pfc_xon": kilobytes(1700, 1900)})
def full_queue(random: Random) -> Stage:
    return Stage({"flow": [flow(senders=2, messages=random.randint(90, 110), ecn=False)]},
                 ("switch",), Watch("switch_pauses"), expected={"switch.pfc_xon": "1MB"})


@suffers_from({"switch.lossless_dscp": one_of([3, 4], [24], [10, 46]),
               "sender.pfc_reaction": or_never(between(20, 100, "us"))})
def overflow(random: Random) -> Stage:
    return Stage({"flow": [flow(senders=4, messages=random.randint(46, 52), ecn=False)]},
                 ("switch",), Watch("switch_dropped"))


@suffers_from({"switch.pfc_headroom": kilobytes(0, 10),
               "switch.pfc_watchdog": between(10, 20, "ms"),
               "sender.pfc_reaction": or_never(between(15, 100, "us"))})
def long_pause(random: Random) -> Stage:
    return Stage(held(random.randint(48, 64), f"{random.randint(25, 35)}ms", ecn=False),
                 ("switch",), Watch("switch_dropped"))
