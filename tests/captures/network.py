"""The event loop, the three links and the two switches, with whatever is planted in them."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from random import Random
from typing import Any, Callable

from packets import CE, Address, Packet, Sighting, pfc_body
from scenario import MARKS, SINGLE_DROPS, US, Scenario

PAUSING_STARTS = 15 * US


class Network:
    def __init__(self, scenario: Scenario, rng: Random, hosts: list[Address]) -> None:
        self.scenario, self.rng = scenario, rng
        self.first_requester, self.responder = hosts[0], hosts[-1]
        self.now = 0.0
        self.events: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self.event_order = itertools.count()
        self.port_free_at: dict[tuple[int, bool, Address | None], float] = defaultdict(float)
        self.packets: list[Packet] = []
        self.deliver: Callable[[Packet], None] = lambda packet: None
        # The planted behaviour hits, or begins with, the first packet that is_victim accepts.
        self.is_victim: Callable[[Packet], bool] = lambda packet: False
        self.victim: Packet | None = None
        self.overtaker: Packet | None = None
        self.marks: Counter[Any] = Counter()  # by connection
        self.data_goes_forward = scenario.verb != "read"
        self.drops_ahead_of_tap = rng.random() < 0.5
        self.both_ways = rng.random() < 0.5  # for a dead path or a rewrite
        self.mark_probability = rng.uniform(0.3, 1)
        self.spray_spread = min(rng.uniform(0.5, 4) * US + 2 * scenario.pacing_gap, 12 * US)
        self.queue_period = rng.uniform(60, 600) * US

    def at(self, time: float, action: Callable[..., None], *arguments: Any) -> None:
        heapq.heappush(self.events, (time, next(self.event_order), action, arguments))

    def run(self) -> None:
        while self.events:
            self.now, _, action, arguments = heapq.heappop(self.events)
            action(*arguments)

    def next_start(self, link: int, forward: bool, requester: Address) -> float:
        """When a port can begin its next frame. Each requester has a link 0 of its own."""
        s = self.scenario
        start = max(self.now, self.port_free_at[link, forward, None if link else requester])
        if (s.pause_length and start >= PAUSING_STARTS and link == s.link
                and forward == self.data_goes_forward
                and (link or requester == self.first_requester)):
            paused_for = start - PAUSING_STARTS
            if s.planted == "time_paused":
                paused_for %= s.pause_period
            if paused_for < s.pause_length - 1:
                start += s.pause_length - paused_for
        return start

    def transmit(self, packet: Packet, link: int) -> None:
        s = self.scenario
        requester = packet.source if packet.forward else packet.destination
        start = self.next_start(link, packet.forward, requester)
        end = start + packet.wire_bits() / s.rate
        self.port_free_at[link, packet.forward, None if link else requester] = end
        packet.dropped = link == s.link and self.drops(packet)
        if not (packet.dropped and self.drops_ahead_of_tap):
            packet.sightings[link] = Sighting(start + s.propagation / 2, packet.tos)
        if packet.dropped:
            return
        if link == (2 if packet.forward else 0):
            self.at(end + s.propagation, self.deliver, packet)
        else:
            self.at(end + s.propagation + s.switch_latency, self.switch, packet, link)

    def becomes_victim(self, packet: Packet) -> bool:
        if self.victim is None and self.is_victim(packet):
            self.victim = packet
        return self.victim is packet

    def drops(self, packet: Packet) -> bool:
        if self.scenario.planted == "dead_path":
            self.becomes_victim(packet)
            return self.victim is not None and (packet.forward or self.both_ways)
        return self.scenario.planted in SINGLE_DROPS and self.becomes_victim(packet)

    def switch(self, packet: Packet, ingress: int) -> None:
        s = self.scenario
        egress = ingress + 1 if packet.forward else ingress - 1
        delay = 0.0
        if min(ingress, egress) == s.switch:
            if s.planted == "reordering" and packet.kind == "request" and not self.overtaker:
                if self.becomes_victim(packet):
                    return  # It waits for the next packet of its QP.
                if self.victim and self.victim.connection is packet.connection:
                    self.overtaker = packet
                    self.at(self.now + 1, self.transmit, self.victim, egress)
            self.rewrite(packet)
            if s.planted == "spraying" and packet.kind == "request":
                delay = self.rng.uniform(0, self.spray_spread)
            elif packet.forward == self.data_goes_forward:
                # The queue drains more slowly than time passes, so it keeps the order.
                depth = math.sin(math.pi * self.now / self.queue_period) ** 2
                delay = s.queue_floor + s.queue_swing * depth
        self.at(self.now + delay, self.transmit, packet, egress)

    def rewrite(self, packet: Packet) -> None:
        planted = self.scenario.planted
        if planted == "dscp_rewritten" and (packet.forward or self.both_ways):
            packet.tos &= 0x03
        elif planted == "ecn_cleared" and (packet.forward or self.both_ways):
            packet.tos &= 0xfc
        elif planted in MARKS and packet.kind == "request":
            # Congestion ends after a few marks if the sender slows down.
            ended = planted == "marks_with_cnps" and self.marks[packet.connection] == 8
            if self.becomes_victim(packet) or (
                    self.victim and not ended and self.rng.random() < self.mark_probability):
                packet.tos |= CE
                self.marks[packet.connection] += 1

    def add_pause_frames(self) -> None:
        """Adds the PFC frames that explain the pauses which next_start has imposed."""
        s = self.scenario
        quantum = 512 / s.rate
        frames = []
        if s.planted == "pause_storm":
            refresh = int(0xffff * quantum * self.rng.uniform(0.4, 0.9))
            frames = [(time, 0xffff) for time in range(0, int(s.pause_length), refresh)]
            frames.append((s.pause_length, 0))
        else:
            sends_xon = self.rng.random() < 0.5
            end = max(seen.time for packet in self.packets for seen in packet.sightings.values())
            for period in range(max(8, math.ceil(end / s.pause_period))):
                start = period * s.pause_period
                frames += ([(start, 0xffff), (start + s.pause_length, 0)] if sends_xon
                           else [(start, int(s.pause_length / quantum))])
        forward = not self.data_goes_forward
        ends = (self.first_requester, self.responder)[::1 if forward else -1]
        for time, quanta in frames:
            seen = Sighting(PAUSING_STARTS + time - s.propagation / 2, 0)
            self.packets.append(Packet("pause", forward, *ends, headers=pfc_body(quanta),
                                       sightings={s.link: seen}))
