"""Builds a scenario's hosts and connections, runs them, and keeps the truth."""

from collections import Counter
from ipaddress import ip_address
from random import Random

from network import Network
from packets import CM_TIMEOUT_CODE, PSN_MASK, UD_SEND, Packet, cm_headers, cm_path
from scenario import CM_FAILURES, HARMLESS, MARKS, MS, SECOND, SINGLE_DROPS, US, Scenario
from transport import Connection, End, Message, Nic, Requester, Responder


class Simulation:
    def __init__(self, scenario: Scenario, rng: Random) -> None:
        self.scenario, self.rng = scenario, rng
        pattern = "fd00:{}::{}" if scenario.ip == "ipv6" else "10.0.{}.{}"
        hosts = [ip_address(pattern.format(1, 1 + host)) for host in range(scenario.requesters)]
        hosts.append(ip_address(pattern.format(2 if scenario.routed else 1, 9)))
        self.network = Network(scenario, rng, hosts)
        self.network.deliver = self.deliver
        self.nics = [Nic(self.network, host, host != hosts[-1]) for host in hosts]
        self.packets = self.network.packets
        self.connections: list[Connection] = []
        self.queue_pairs: dict[Connection, tuple[Requester, Responder]] = {}
        self.cm_psns: Counter[Nic] = Counter()
        self.failed_handshake: set[Packet] = set()
        self.connect()
        self.choose_victim()
        if scenario.planted in CM_FAILURES:
            self.fail_to_connect()
        self.network.run()
        if scenario.pause_length:
            self.network.add_pause_frames()
        self.check()

    def deliver(self, packet: Packet) -> None:
        if packet.connection:
            requester, responder = self.queue_pairs[packet.connection]
            (responder if packet.forward else requester).receive(packet)

    def messages(self) -> list[Message]:
        s = self.scenario
        message_at: list[Message] = []
        for _ in range(s.messages):
            first = len(message_at)
            message = Message(s.verb, s.message_size, first, first + s.message_packets)
            message_at += [message] * s.message_packets
            if s.planted == "flush" and (first == 0 or self.rng.random() < 0.4):
                verb = self.rng.choice(("flush", "atomic_write"))
                message_at.append(Message(verb, 0, message.end, message.end + 1))
        return message_at

    def connect(self) -> None:
        s, rng = self.scenario, self.rng
        message_at = self.messages()
        psns = [rng.choice((0, rng.getrandbits(24), PSN_MASK - rng.randrange(len(message_at))))]
        psns += [psns[0] if s.equal_psns else rng.getrandbits(24) for _ in range(s.qps - 1)]
        ports = rng.sample(range(0xc000, 0x10000), 2 * s.qps)
        requester_base = rng.randrange(0x11, 0x400)
        responder_qps = rng.sample(range(0x100, 0x110), s.qps)
        start_spread = rng.choice((0, 2 * US, 30 * US))
        runs = [250.0 * US * s.uses_cm]  # after the handshakes
        if s.planted == "second_run":
            runs.append(rng.uniform(2, 6) * SECOND)
        for number, first_psn in enumerate(psns):
            requester_port, responder_port = {
                "shared": (ports[0], ports[0]), "per_connection": (ports[number], ports[number]),
                "per_qp": (ports[number], ports[s.qps + number])}[s.udp_ports]
            requester = End(self.nics[number % s.requesters],
                            requester_base + number // s.requesters, requester_port)
            responder = End(self.nics[-1], responder_qps[number], responder_port)
            if s.uses_cm:
                path = cm_path(requester.nic.address, responder.nic.address, s.mtu, s.timeout_code)
                for step, (message, sender, receiver) in enumerate((
                        ("REQ", requester, responder), ("REP", responder, requester),
                        ("RTU", requester, responder))):
                    mad = cm_headers(message, 1 + number, sender.qp, first_psn, s.retry_count, path)
                    self.network.at(step * 100 * US, self.send_cm, sender.nic, receiver.nic, mad)
            for run in runs:
                start = run + rng.uniform(0, start_spread)
                connection = Connection(requester, responder, first_psn, message_at)
                self.connections.append(connection)
                self.queue_pairs[connection] = (Requester(self.network, connection, start),
                                                Responder(self.network, connection))
                self.network.at(start, requester.nic.wake)

    def send_cm(self, sender: Nic, receiver: Nic, headers: bytes, fails: bool = False) -> None:
        self.cm_psns[sender] += 1
        packet = Packet("cm", sender.is_requester, sender.address, receiver.address, UD_SEND,
                        qp=1, psn=self.cm_psns[sender], headers=headers)
        sender.send(packet)
        if fails:
            self.failed_handshake.add(packet)

    def fail_to_connect(self) -> None:
        """One more connection is requested beside the healthy ones."""
        client, server = self.nics[0], self.nics[-1]
        request = cm_headers("REQ", 99, 0x777, self.rng.getrandbits(24),
                             path=cm_path(client.address, server.address, self.scenario.mtu, 14))
        start = self.rng.uniform(0, 0.3) * MS
        messages = [(start, client, server, request)]
        if self.scenario.planted == "connection_rejected":
            messages.append((start + 0.3 * MS, server, client, cm_headers("REJ", 99)))
        else:
            timeout = 4096 << CM_TIMEOUT_CODE
            for retry in range(1, self.rng.randint(4, 16)):
                messages.append((start + retry * timeout, client, server, request))
        for time, *message in messages:
            self.network.at(time, self.send_cm, *message, True)

    def choose_victim(self) -> None:
        s, rng = self.scenario, self.rng
        connection = rng.choice(self.connections)
        # Neither the first message nor the last; marks begin early, so that they go on for long.
        latest = s.messages // 3 if s.planted in MARKS else s.messages - 2
        message = connection.message_at[rng.randint(1, latest) * s.message_packets]
        kind, index = "request", rng.randrange(message.first, message.end)
        if s.planted == "response_dropped":
            kind = "response"
        elif s.planted == "last_packet_dropped":
            kind = "response" if s.verb == "read" else "request"
            index = len(connection.message_at) - 1
        elif s.planted == "last_ack_dropped":
            kind, index = "ack", len(connection.message_at) - 1
        elif s.planted == "psn_reuse":
            self.queue_pairs[connection][0].psn_to_reuse = message.end - 1
        elif s.verb == "read" or s.planted == "reordering" and s.pattern == "ping_pong":
            index = message.first
        self.network.is_victim = lambda packet: (
            (packet.connection, packet.kind, packet.index) == (connection, kind, index))

    def check(self) -> None:
        """Fails if the simulation did not do what was planted, or did more."""
        s = self.scenario
        drops = sum(packet.dropped for packet in self.packets)
        naks = any(packet.kind == "nak" for packet in self.packets)
        timeouts = any(connection.timeouts for connection in self.connections)
        assert s.planted == "dead_path" or drops == (s.planted in SINGLE_DROPS), s
        assert any(connection.died for connection in self.connections) == s.qps_die, s
        assert all(connection.died or requester.unacknowledged == len(connection.message_at)
                   for connection, (requester, _) in self.queue_pairs.items()), s
        assert drops or naks == (s.planted == "reordering"), s
        assert drops or s.qps_die or not timeouts, s
        assert s.planted not in HARMLESS or not any(packet.resent for packet in self.packets), s
        assert s.planted not in (*MARKS, "psn_reuse") or self.network.victim, s
