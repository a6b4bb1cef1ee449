"""Changes of a device's parameters that show as a trait, each with a workload that it hurts."""

from dataclasses import replace

from bench import Table
from fault import Catalogue, Plan
from nic_habits import Dice, nanoseconds
from nic_parameters import MS, US
from random_workload import (KIB, LARGE_MTUS, PUSHES, backlog, beside_marked_flow, bytes_in,
                             congested_incast, headers, lone_stream, pause, paused_backlog,
                             requests, stream, with_drops, with_marks, with_tail_drop)
from workload import Flow, Mechanism, Metric, Workload

TRAIT_FAULTS = Catalogue(are_traits=True)
fault = TRAIT_FAULTS.add


def lossy_stream(dice: Dice, link: float, verbs: tuple[str, ...] = PUSHES) -> Workload:
    workload = stream(dice, link, verbs=verbs, qps=(1, 1, 2, 4), senders=(1, 1, 1, 2),
                      wire_time=130 * US)
    return with_drops(dice, workload, dice.randint(1, 3))


def small_messages(dice: Dice, link: float) -> Workload:
    return lone_stream(dice, link, sizes=(256, 512, 1000, 1024), mtus=LARGE_MTUS, wire_time=80 * US)


def needing_cnps(dice: Dice, link: float) -> Workload:
    if link >= 100e9 and dice.chance(0.3):
        return congested_incast(dice, link)
    return beside_marked_flow(dice, link, dice.randint(3, 6))


@fault("sender", "recovery")
def go_back_0(dice: Dice, link: float) -> Plan:
    mtu = dice.choice(LARGE_MTUS)
    packets = bytes_in(dice.uniform(60 * US, 100 * US), link) // mtu
    flow = Flow(dice.choice(PUSHES), packets * mtu, 1, 128)
    drops = tuple({"action": "drop", "packet": round(packets * share)}
                  for share in (0.4, 0.56, 0.72, 0.88)[dice.randint(0, 1):])
    return ({"recovery": "go-back-0"},
            Workload(link, mtu, (flow,), headers(dice), drops, mechanisms=Mechanism.LOSS))


@fault("sender", "nak_reaction")
def slow_retransmission(dice: Dice, link: float) -> Plan:
    return {"nak_reaction": dice.time(200 * US, 950 * US)}, lossy_stream(dice, link)


@fault("sender", "read_gap_reaction")
def slow_read_recovery(dice: Dice, link: float) -> Plan:
    return {"read_gap_reaction": dice.time(200 * US, 50 * MS)}, lossy_stream(dice, link, ("read",))


@fault("sender", "congestion_signals")
def slow_restart(dice: Dice, link: float) -> Plan:
    change = {"restart_on_loss": True, "restart_share": round(dice.uniform(0.1, 0.2), 2),
              "restart_time": dice.time(2 * MS, 5 * MS)}
    return change, with_drops(dice, lone_stream(dice, link), 3).using(Mechanism.MARKS)


@fault("sender", "loss_stall")
def noisy_neighbour(dice: Dice, link: float) -> Plan:
    flow = Flow("read", dice.choice((4, 8)) * KIB, dice.randint(5, 8), 2, dice.randint(16, 24))
    drops = tuple({"action": "drop", "qp": qp, "packet": 1} for qp in range(dice.randint(12, 14)))
    return ({"loss_stall": dice.time(MS, 400 * MS), "loss_stall_qps": 12},
            Workload(link, 1024, (flow,), headers(dice), drops, mechanisms=Mechanism.LOSS))


@fault("sender", "ack_timeout")
def long_timeout(dice: Dice, link: float) -> Plan:
    workload = with_tail_drop(stream(dice, link, wire_time=80 * US), dice.randint(10, 14))
    return {"timeout_scale": dice.choice((2.0, 3.5, 4.0))}, workload


@fault("sender", "min_timeout")
def timeout_floor(dice: Dice, link: float) -> Plan:
    workload = with_tail_drop(stream(dice, link, wire_time=80 * US), dice.randint(7, 10))
    return {"timeout_floor": nanoseconds(4096 * 2 ** dice.randint(12, 13))}, workload


@fault("sender", "timeout_rule")
def constant_timeout(dice: Dice, link: float) -> Plan:
    workload = with_tail_drop(stream(dice, link, wire_time=80 * US), dice.randint(7, 11))
    return {"timeout_rule": "constant", "timeout_base": dice.time(40 * MS, 100 * MS)}, workload


@fault("sender", "timeout_backoff")
def timeout_backoff(dice: Dice, link: float) -> Plan:
    workload = with_tail_drop(requests(dice, link), dice.randint(9, 13), dice.randint(4, 6))
    return {"timeout_backoff": dice.choice((1.5, 2.0, 2.0))}, workload


@fault("sender", "retry_count")
def few_retries(dice: Dice, link: float) -> Plan:
    workload = with_tail_drop(requests(dice, link), dice.randint(8, 14), dice.randint(4, 6))
    return {"retry_limit": dice.randint(2, 3)}, workload


@fault("sender", "messages_in_flight")
def few_messages_in_flight(dice: Dice, link: float) -> Plan:
    return {"messages_in_flight": dice.choice((1, 2, 3, 4, 8))}, small_messages(dice, link)


@fault("sender", "messages_in_flight")
def small_window(dice: Dice, link: float) -> Plan:
    return {"packets_in_flight": dice.choice((2, 4, 8))}, small_messages(dice, link)


@fault("sender", "first_cut", severe=False)
def deep_cut(dice: Dice, link: float) -> Plan:
    workload = with_marks(lone_stream(dice, link, mtus=LARGE_MTUS, wire_time=90 * US), 1)
    return {"cut_gain": round(dice.uniform(0.82, 0.89), 3), "least_share": 0.0}, workload


@fault("sender", "increase_period")
def slow_increase(dice: Dice, link: float) -> Plan:
    workload = with_marks(lone_stream(dice, link, mtus=LARGE_MTUS), dice.randint(4, 6))
    return {"increase_period": dice.time(1.5 * MS, 4.9 * MS)}, workload


@fault("sender", "cut_period", severe=False)
def rare_cuts(dice: Dice, link: float) -> Plan:
    return ({"cut_period": dice.time(80 * US, 125 * US)},
            beside_marked_flow(dice, link, dice.randint(3, 6)))


@fault("sender", "cnp_reaction", severe=False)
def slow_cnp_reaction(dice: Dice, link: float) -> Plan:
    return {"cnp_reaction": dice.time(200 * US, 900 * US)}, needing_cnps(dice, link)


@fault("sender", "cnp_reaction", severe=False)
def ignores_cnps(dice: Dice, link: float) -> Plan:
    return {"congestion_control": "none"}, needing_cnps(dice, link)


@fault("sender", "rate_scope", severe=False)
def shared_rate_limit(dice: Dice, link: float) -> Plan:
    return ({"rate_scope": dice.choice(("destination", "port"))},
            beside_marked_flow(dice, link, dice.randint(1, 3)))


@fault("sender", "work_conserving", severe=False)
def idle_share(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=PUSHES, senders=(1,), wire_time=130 * US)
    light = (Flow("write", 64, 120, 1, dscp=dscp) for dscp in (10, 34))
    return ({"work_conserving": False},
            replace(workload, flows=(workload.flow, *light),
                    metrics=(Metric("goodput", 0), Metric("completion", 0))))


@fault("sender", "pfc_reaction", bulky=True)
def slow_pause(dice: Dice, link: float) -> Plan:
    change: Table = ({"obeys_pause": False} if dice.chance(0.4)
                     else {"pause_reaction": dice.time(80 * US, 99 * US)})
    return change | {"pfc": "design"}, paused_backlog(dice, link)


@fault("receiver", "ack_delay")
def slow_ack(dice: Dice, link: float) -> Plan:
    return {"ack_delay": dice.time(5 * US, 300 * US)}, requests(dice, link, verbs=PUSHES)


@fault("receiver", "ack_coalescing")
def coalesced_acks(dice: Dice, link: float) -> Plan:
    change = {"ack_coalescing": dice.choice((8, 16, 32)), "ack_timer": dice.time(15 * US, 100 * US)}
    return change, requests(dice, link, verbs=PUSHES)


@fault("receiver", "nak_delay")
def slow_nak(dice: Dice, link: float) -> Plan:
    return {"nak_delay": dice.time(200 * US, 950 * US)}, lossy_stream(dice, link)


@fault("receiver", "acks_duplicates")
def ignores_duplicates(dice: Dice, link: float) -> Plan:
    lost_ack = {"action": "drop", "on": "ack", "nth": dice.randint(2, 30)}
    workload = requests(dice, link, verbs=PUSHES, depths=(1,))
    return ({"duplicates": "ignored"}, workload.using(Mechanism.LOSS | Mechanism.TIMEOUT, lost_ack,
                                                      timeout_code=dice.randint(8, 14)))


@fault("receiver", "out_of_order")
def silent_gaps(dice: Dice, link: float) -> Plan:
    workload = requests(dice, link, verbs=PUSHES, depths=(4, 8), qps=(1, 2))
    return ({"out_of_order": "accept", "reorder_window": dice.choice((64, 128, 512))},
            with_drops(dice, workload, dice.randint(1, 2)).using(Mechanism.TIMEOUT))


@fault("receiver", "cnp_on_loss")
def cnp_with_nak(dice: Dice, link: float) -> Plan:
    workload = with_drops(dice, lone_stream(dice, link, mtus=LARGE_MTUS), dice.randint(4, 6))
    return {"cnp_on_loss": True}, workload.using(Mechanism.MARKS)


@fault("receiver", "cnp_delay", severe=False)
def late_cnps(dice: Dice, link: float) -> Plan:
    change: Table = ({"sends_cnps": False} if dice.chance(0.4)
                     else {"cnp_delay": dice.time(200 * US, 950 * US)})
    return change, needing_cnps(dice, link)


@fault("receiver", "cnp_interval", severe=False)
def rare_cnps(dice: Dice, link: float) -> Plan:
    return ({"cnp_interval": dice.time(100 * US, MS)},
            beside_marked_flow(dice, link, dice.randint(3, 6)))


@fault("receiver", "cnp_scope", severe=False, bulky=True)
def shared_cnp_limit(dice: Dice, link: float) -> Plan:
    return ({"cnp_scope": dice.choice(("source", "port"))},
            beside_marked_flow(dice, link, dice.randint(8, 12)))


@fault("receiver", "drain_rate")
def slow_drain(dice: Dice, link: float) -> Plan:
    return ({"drain_rate": dice.rate(link / 12, link / 2.2)},
            stream(dice, link, verbs=PUSHES).using(Mechanism.QUEUE))


@fault("receiver", "address_cache", bulky=True)
def small_address_cache(dice: Dice, link: float) -> Plan:
    qps = dice.choice((1, 2, 5, 10))
    flow = Flow("write", 1280 * KIB // qps, 2, 128, qps)
    change = {"cache_entries": 256, "page_size": "4096B", "cache_ways": 0, "cache_eviction": "lru",
              "parallel_misses": 1, "miss_time": dice.time(US, 3 * US)}
    return change, Workload(link, dice.choice(LARGE_MTUS), (flow,), headers(dice),
                            mechanisms=Mechanism.QUEUE)


@fault("receiver", "read_depth")
def shallow_read_queue(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, verbs=("read",), qps=(1, 2, 4))
    return {"read_depth": dice.choice((1, 2, 4))}, workload


@fault("switch", "latency")
def long_pipeline(dice: Dice, link: float) -> Plan:
    return {"latency": dice.time(2.5 * US, 60 * US)}, requests(dice, link)


@fault("switch", "mtu")
def small_mtu(dice: Dice, link: float) -> Plan:
    workload = stream(dice, link, sizes=(4096, 9000, 16 * KIB), mtus=(2048, 4096),
                      wire_time=40 * US)
    return ({"mtu": f"{dice.choice((1500, 1518, 1600, 2048))}B"},
            workload.using(Mechanism.TIMEOUT, timeout_code=dice.randint(8, 14)))


@fault("switch", "ecn_kmin", bulky=True)
def early_marks(dice: Dice, link: float) -> Plan:
    kmin = dice.randint(20, 40)
    change = {"ecn_kmin": f"{kmin}KB", "ecn_kmax": f"{kmin * dice.randint(2, 3)}KB"}
    workload = stream(dice, link, verbs=PUSHES, mtus=LARGE_MTUS, qps=(1, 2), senders=(2, 3))
    return change, workload.using(Mechanism.MARKS)


@fault("switch", "ecn_kmin", severe=False, bulky=True)
def no_marks(dice: Dice, link: float) -> Plan:
    return {"ecn": "none"}, congested_incast(dice, link)


@fault("switch", "pfc_headroom", bulky=True)
def small_headroom(dice: Dice, link: float) -> Plan:
    # Each QP has one packet, so only a timeout can recover it.
    flow = Flow(dice.choice(PUSHES), 4096, 1, 1, dice.randint(560, 640))
    workload = Workload(link, 4096, (flow,), headers(dice))
    return ({"pfc_headroom": f"{dice.randint(1, 5)}KB"},
            workload.using(Mechanism.QUEUE, pause(2 * US, 250 * US), ecn=False))


@fault("switch", "lossless_dscp", bulky=True)
def lossy_class(dice: Dice, link: float) -> Plan:
    change = {"dscp_map": "3:3 4:4 48:6", "other_dscps": "zero", "lossless_priorities": "3 4"}
    return change, backlog(dice, link, 3.8e6, senders=3).using(Mechanism.LOSS, ecn=False)


@fault("switch", "pfc_watchdog")
def hasty_watchdog(dice: Dice, link: float) -> Plan:
    change = {"watchdog": dice.time(10 * MS, 12 * MS), "watchdog_poll": "0ns",
              "watchdog_restore": "0ns", "watchdog_action": "drop"}
    workload = stream(dice, link, verbs=PUSHES, wire_time=60 * US)
    return change, workload.using(Mechanism.QUEUE | Mechanism.TIMEOUT,
                                  pause(5 * US, dice.spread(14 * MS, 25 * MS)), ecn=False)
