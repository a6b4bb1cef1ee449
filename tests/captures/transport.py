"""The RC transport: a NIC, and the requester and the responder of a connection."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from network import Network
from packets import (ACK_SYNDROME, ACKNOWLEDGE, ATOMIC_WRITE, CE, CNP, ECT0, FLUSH, PSN_MASK,
                     READ_REQUEST, ROCE_PORT, SEQUENCE_NAK_SYNDROME, Address, Packet, aeth,
                     opcode_of, reth)
from scenario import US


class Nic:
    """Serves its QPs round robin, whenever its port is free."""

    def __init__(self, network: Network, address: Address, is_requester: bool) -> None:
        self.network, self.address, self.is_requester = network, address, is_requester
        self.link = 0 if is_requester else 2
        self.qps: deque[Any] = deque()
        self.next_poll = math.inf
        self.ip_id = network.rng.randrange(0x10000)

    def send(self, packet: Packet) -> None:
        s = self.network.scenario
        packet.tos = (48 if packet.kind == "cnp" else 26) << 2 | ECT0 * s.ecn_capable
        if s.ip == "ipv4_counting_id":
            packet.ip_id = self.ip_id = (self.ip_id + 1) & 0xffff
        self.network.packets.append(packet)
        self.network.transmit(packet, self.link)

    def wake(self, time: float = 0) -> None:
        time = max(time, self.network.next_start(self.link, self.is_requester, self.address))
        if time < self.next_poll:
            self.next_poll = time
            self.network.at(time, self.poll)

    def poll(self) -> None:
        now = self.network.now
        if now != self.next_poll:
            return
        self.next_poll = math.inf
        if self.network.next_start(self.link, self.is_requester, self.address) <= now:
            for _ in range(len(self.qps)):
                self.qps.rotate(-1)
                if self.qps[-1].ready_at() <= now:
                    self.send(self.qps[-1].next_packet())
                    break
        self.wake(min(qp.ready_at() for qp in self.qps))


class End(NamedTuple):
    nic: Nic
    qp: int
    udp_port: int


class Message(NamedTuple):
    verb: str
    size: int
    first: int  # index of its first PSN
    end: int  # index of the PSN after its last


@dataclass(eq=False)
class Connection:
    requester: End
    responder: End
    first_psn: int
    message_at: list[Message]  # by PSN index
    # What happened to it.
    timeouts: int = 0
    died: bool = False
    duplicates_received: int = 0
    round_trips: list[float] = field(default_factory=list)
    started: float = 0
    finished: float = 0

    def packet(self, kind: str, opcode: int, index: int, **fields: Any) -> Packet:
        forward = kind == "request"
        source, destination = (self.requester, self.responder)[::1 if forward else -1]
        return Packet(kind, forward, source.nic.address, destination.nic.address, opcode,
                      destination.qp, (self.first_psn + index) & PSN_MASK, connection=self,
                      index=index, ports=(source.udp_port, ROCE_PORT), **fields)


class Requester:
    def __init__(self, network: Network, connection: Connection, start: float) -> None:
        self.network, self.scenario, self.connection = network, network.scenario, connection
        self.unacknowledged = self.next_index = self.never_sent = 0  # PSN indices
        self.repeat_oldest = self.awaits_reread = self.slowed = False
        self.not_before, self.gap = start, self.scenario.pacing_gap
        self.deadline, self.timer_runs = math.inf, False
        self.retries = 0
        self.first_sent: dict[int, float] = {}
        self.psn_to_reuse: int | None = None
        connection.requester.nic.qps.append(self)

    def reuse_is_due(self) -> bool:
        return self.psn_to_reuse == self.next_index - 1

    def ready_at(self) -> float:
        messages, index = self.connection.message_at, self.next_index
        if self.connection.died:
            return math.inf
        blocked = (index == len(messages) or index - self.unacknowledged >= self.scenario.window
                   or self.scenario.pattern == "ping_pong"
                   and self.unacknowledged < messages[index].first)
        return math.inf if blocked and not self.repeat_oldest else self.not_before

    def next_packet(self) -> Packet:
        now = self.network.now
        if self.reuse_is_due():
            return self.request_with_reused_psn()
        if self.repeat_oldest:
            packet = self.request(self.unacknowledged)
            packet.ack_request, self.repeat_oldest = True, False
        else:
            packet = self.request(self.next_index)
            self.next_index += packet.psns
        if not self.first_sent:
            self.connection.started = now
        self.first_sent.setdefault(packet.index, now)
        packet.resent = packet.index < self.never_sent
        self.never_sent = max(self.never_sent, self.next_index)
        self.not_before = now + self.gap * packet.psns * self.network.rng.uniform(0.97, 1.03)
        if self.deadline == math.inf:
            self.restart_timer()
        return packet

    def request(self, index: int) -> Packet:
        s, connection = self.scenario, self.connection
        message = connection.message_at[index]
        address = 0x7f00_0000_0000 + index * s.mtu
        remaining = message.size - (index - message.first) * s.mtu
        if message.verb == "read":
            fields = dict(opcode=READ_REQUEST, headers=reth(address, remaining),
                          psns=message.end - index)
        elif message.verb == "flush":
            fields = dict(opcode=FLUSH, headers=b"\0\0\0\1" + reth(address, s.message_size))
        elif message.verb == "atomic_write":
            fields = dict(opcode=ATOMIC_WRITE, headers=reth(address, 8), payload=8)
        else:
            first, last = index == message.first, index == message.end - 1
            return connection.packet(
                "request", opcode_of(message.verb, first, last), index,
                headers=reth(address, remaining) if first and message.verb == "write" else b"",
                payload=min(remaining, s.mtu),
                ack_request=(last and s.ack_request_on_last
                             or (index + 1) % s.ack_request_interval == 0
                             or index + 1 == len(connection.message_at)))
        return connection.packet("request", index=index, ack_request=True, **fields)

    def request_with_reused_psn(self) -> Packet:
        """A new message, of a size that no other has, under the PSN of the previous packet."""
        verb = self.network.rng.choice(("write", "send"))
        self.psn_to_reuse = None
        self.network.victim = self.connection.packet(
            "request", opcode_of(verb, True, True), self.next_index - 1, ack_request=True,
            headers=reth(0x7e00_0000_0000, 24) if verb == "write" else b"", payload=24)
        return self.network.victim

    def receive(self, packet: Packet) -> None:
        if self.connection.died or self.scenario.ignores_acks:
            return
        if packet.kind == "cnp":
            # Clearly slower, but never by the half that would be a throughput_collapse.
            self.gap *= 1.03 if self.slowed else 1.25
            self.slowed = True
        elif packet.kind == "nak":
            self.acknowledge_before(packet.index)
            self.retransmit()
        elif self.scenario.verb != "read" or packet.index == self.unacknowledged:
            self.awaits_reread = False
            self.acknowledge_before(packet.index + 1)
        elif packet.index > self.unacknowledged and not self.awaits_reread:
            self.awaits_reread = True  # A gap in the responses is an implied NAK.
            self.retransmit()
        self.connection.requester.nic.wake()

    def acknowledge_before(self, index: int) -> None:
        if index <= self.unacknowledged:
            return
        now, connection = self.network.now, self.connection
        message = connection.message_at[index - 1]
        request = message.first if message.verb == "read" else index - 1
        connection.round_trips.append(now - self.first_sent[request])
        connection.finished = now
        self.unacknowledged, self.next_index = index, max(self.next_index, index)
        self.retries, self.repeat_oldest = 0, False
        if self.scenario.pattern == "ping_pong" and index == message.end:
            self.not_before = now + self.scenario.requester_delay
        self.restart_timer()

    def retransmit(self) -> None:
        if self.scenario.selective_repeat:
            self.repeat_oldest = True
        else:
            self.next_index = self.unacknowledged
        self.not_before = self.network.now + self.scenario.requester_delay
        self.deadline = math.inf  # The retransmission starts the timer again.

    def restart_timer(self) -> None:
        waits = self.unacknowledged < self.next_index
        timeout = 4096 << self.scenario.timeout_code
        self.deadline = self.network.now + timeout if waits else math.inf
        if not self.timer_runs:
            self.check_timer()

    def check_timer(self) -> None:
        if self.network.now >= self.deadline:
            self.connection.timeouts += 1
            self.retries += 1
            self.connection.died = self.retries > self.scenario.retry_count
            self.retransmit()
            self.connection.requester.nic.wake()
        self.timer_runs = self.deadline < math.inf
        if self.timer_runs:
            self.network.at(self.deadline, self.check_timer)


class Responder:
    def __init__(self, network: Network, connection: Connection) -> None:
        self.network, self.scenario, self.connection = network, network.scenario, connection
        self.expected = self.never_sent = self.msn = 0
        self.nak_sent = False
        self.kept: dict[int, Packet] = {}
        self.outbox: deque[tuple[float, Packet]] = deque()
        self.last_cnp = -math.inf
        connection.responder.nic.qps.append(self)

    def ready_at(self) -> float:
        return self.outbox[0][0] if self.outbox else math.inf

    def next_packet(self) -> Packet:
        packet = self.outbox.popleft()[1]
        if packet.kind == "response":
            packet.resent = packet.index < self.never_sent
            self.never_sent = max(self.never_sent, packet.index + 1)
        if self.scenario.planted == "wrong_udp_port":
            packet.ports = (ROCE_PORT, self.connection.requester.udp_port)
        return packet

    def receive(self, packet: Packet) -> None:
        s = self.scenario
        if packet.tos & 3 == CE and s.planted == "marks_with_cnps":
            self.send_cnp()
        if packet.index < self.expected or packet.index in self.kept:
            self.connection.duplicates_received += packet.resent
            if packet.opcode == READ_REQUEST:
                self.outbox = deque(item for item in self.outbox if item[1].index < packet.index)
                self.send_responses(packet)
            elif packet.ack_request or s.acks_every_duplicate:
                self.send_ack()
        elif packet.index > self.expected:
            if s.out_of_order != "drop":
                self.kept[packet.index] = packet
            if s.out_of_order != "accept" and not self.nak_sent:
                self.nak_sent = True
                self.queue(self.connection.packet("nak", ACKNOWLEDGE, self.expected,
                                                  headers=aeth(SEQUENCE_NAK_SYNDROME, self.msn)))
        else:
            self.execute(packet)
        self.connection.responder.nic.wake()

    def execute(self, packet: Packet | None) -> None:
        """Executes the expected request, and then those that were kept behind it."""
        self.nak_sent = owes_ack = False
        while packet:
            self.expected += packet.psns
            self.msn += self.expected == self.connection.message_at[packet.index].end
            if packet.opcode in (READ_REQUEST, FLUSH, ATOMIC_WRITE):
                self.send_responses(packet)
            else:
                owes_ack |= packet.ack_request
            packet = self.kept.pop(self.expected, None)
        if owes_ack:
            self.send_ack()

    def queue(self, packet: Packet) -> None:
        self.outbox.append((self.network.now + self.scenario.responder_delay, packet))

    def send_ack(self) -> None:
        ack = self.connection.packet("ack", ACKNOWLEDGE, self.expected - 1,
                                     headers=aeth(ACK_SYNDROME, self.msn))
        if self.scenario.coalesces_acks and self.outbox and self.outbox[-1][1].kind == "ack":
            self.outbox[-1] = (self.outbox[-1][0], ack)
        else:
            self.queue(ack)

    def send_responses(self, request: Packet) -> None:
        message, mtu = self.connection.message_at[request.index], self.scenario.mtu
        for index in range(request.index, message.end):
            first, last = index == request.index, index == message.end - 1
            self.queue(self.connection.packet(
                "response", opcode_of("response", first, last), index,
                headers=aeth(ACK_SYNDROME, self.msn) if first or last else b"",
                payload=min(mtu, message.size - (index - message.first) * mtu)))

    def send_cnp(self) -> None:
        if self.network.now - self.last_cnp >= 4 * US:
            self.last_cnp = self.network.now
            cnp = self.connection.packet("cnp", CNP, 0, headers=bytes(16))
            cnp.psn, cnp.ports = 0, (0, ROCE_PORT)
            self.queue(cnp)
