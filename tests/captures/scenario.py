"""Draws what one seed simulates. Times are in nanoseconds, and rates in Gb/s.

    requesters --link 0-- switch 0 --link 1-- switch 1 --link 2-- responder
"""

from random import Random

US, MS, SECOND = 1_000, 1_000_000, 1_000_000_000

SINGLE_DROPS = ("request_dropped", "response_dropped", "last_packet_dropped", "last_ack_dropped")
REWRITES = ("dscp_rewritten", "ecn_cleared")
PAUSES = ("pause_storm", "time_paused")
CM_FAILURES = ("connection_rejected", "connection_unanswered")
ANOMALIES = (*SINGLE_DROPS, "dead_path", "reordering", "marks_without_cnps", *REWRITES,
             "psn_reuse", "wrong_udp_port", *CM_FAILURES, *PAUSES)
HARMLESS = ("plain", "spraying", "second_run", "flush", "queueing", "marks_with_cnps")

MARKS = ("marks_without_cnps", "marks_with_cnps")
NOT_FOR_READS = (*MARKS, "last_ack_dropped", "reordering", "psn_reuse", "wrong_udp_port")


class Scenario:
    def __init__(self, rng: Random) -> None:
        self.planted = rng.choice(HARMLESS if rng.random() < 0.4 else ANOMALIES)
        self.draw_path(rng)
        self.draw_traffic(rng)
        self.draw_transport(rng)
        self.draw_timeout(rng)

    def draw_path(self, rng: Random) -> None:
        self.rate = rng.choice((25, 100))
        self.propagation = rng.uniform(100, 800)
        self.switch_latency = rng.uniform(300, 900)
        self.routed = rng.random() < 0.5
        self.ip = rng.choice(("ipv4_constant_id", "ipv4_counting_id", "ipv6"))
        self.ecn_capable = self.planted in (*MARKS, "ecn_cleared") or rng.random() < 0.8
        # Where the planted behaviour happens, if it belongs to a link or to a switch.
        self.link, self.switch = rng.randrange(3), rng.randrange(2)
        queues = self.planted == "queueing" or self.planted in SINGLE_DROPS and rng.random() < 0.2
        # The swing stays below the 20 us that would make it a latency_inflation.
        self.queue_floor = rng.uniform(2, 40) * US if queues else 0
        self.queue_swing = rng.uniform(1, 14) * US if queues else 0
        self.pause_period = rng.uniform(100, 300) * US
        self.pause_length = {"time_paused": self.pause_period * rng.uniform(0.3, 0.6),
                             "pause_storm": rng.uniform(4, 12) * MS}.get(self.planted, 0)

    def draw_traffic(self, rng: Random) -> None:
        self.qps = rng.choice((1, 1, 1, 2, 2, 3, 4, 5, 6))
        self.requesters = min(self.qps, rng.choice((1, 1, 2)))
        self.equal_psns = rng.random() < 0.4
        self.udp_ports = rng.choice(("per_connection", "per_qp", "shared"))
        self.uses_cm = self.planted != "second_run" and rng.random() < 0.15
        if self.planted == "response_dropped":
            self.verb = "read"
        elif self.planted in ("spraying", "flush"):
            self.verb = "write"
        else:
            self.verb = rng.choice(("write", "send") + ("read",) * (
                self.planted not in NOT_FOR_READS))
        self.pattern = "paced" if self.planted in MARKS else rng.choice(
            ("ping_pong", "paced", "line_rate"))
        self.mtu = rng.choice((1024, 4096))
        self.message_packets = rng.choice((1, 1, 2, 3, 4, 8, 16))
        if self.planted in ("reordering", "spraying") and self.pattern == "ping_pong":
            self.message_packets = max(self.message_packets, 4)
        data_packets = rng.randint(50, 140 if self.planted in ("second_run", "flush") else 290)
        self.messages = max(3, data_packets // (self.qps * self.message_packets))
        last_payload = rng.choice((self.mtu, self.mtu, 64, rng.randrange(33, self.mtu)))
        self.message_size = (self.message_packets - 1) * self.mtu + last_payload
        self.packet_time = (self.mtu + 120) * 8 / self.rate
        self.pacing_gap = 0.0
        if self.pattern == "paced":
            duration = rng.uniform(800 if self.planted == "marks_without_cnps" else 100, 1500) * US
            self.pacing_gap = max(duration / (self.messages * self.message_packets),
                                  1.3 * self.packet_time * self.qps)

    def draw_transport(self, rng: Random) -> None:
        # What the responder does with a packet beyond a gap: drop it and NAK, keep it and NAK,
        # or accept it silently.
        if self.verb == "read":
            self.out_of_order = "drop"
        elif self.planted == "spraying":
            self.out_of_order = "accept"
        else:
            self.out_of_order = rng.choice(("drop", "drop", "keep") + ("accept",) * (
                self.planted != "reordering"))
        self.selective_repeat = self.out_of_order != "drop" and rng.random() < 0.6
        self.ignores_acks = self.planted == "wrong_udp_port" and rng.random() < 0.5
        self.qps_die = self.planted == "dead_path" or self.ignores_acks
        self.window = 8 if self.qps_die else 128 if self.planted in MARKS else rng.choice(
            (16, 64, 128))
        self.ack_request_interval = rng.choice((1, 4, self.window // 2))
        self.ack_request_on_last = self.pattern == "ping_pong" or rng.random() < 0.7
        self.coalesces_acks = rng.random() < 0.5
        self.acks_every_duplicate = rng.random() < 0.5
        self.responder_delay = rng.uniform(0.4, 2) * US
        self.requester_delay = rng.uniform(0.5, 4) * US
        self.retry_count = rng.choice((3, 5, 7, 7))

    def draw_timeout(self, rng: Random) -> None:
        """Takes a timeout code that the longest wait for an ACK cannot reach without a loss."""
        in_flight = self.qps * min(self.window + self.message_packets,
                                   self.messages * self.message_packets)
        longest_wait = (25 * US + self.queue_floor + self.queue_swing + self.pause_length
                        + in_flight * self.packet_time * (3 if self.pause_length else 1)
                        + 1.6 * self.pacing_gap * (self.ack_request_interval + 1))
        codes = [code for code in range(6, 15) if 4096 << code > 1.3 * longest_wait]
        self.timeout_code = rng.choice((codes[0], rng.choice(codes)))

    def __str__(self) -> str:
        place = (f" on link {self.link}" if self.planted in (*SINGLE_DROPS, "dead_path", *PAUSES)
                 else f" in switch {self.switch}" if self.planted in (
                     "reordering", "spraying", "queueing", *MARKS, *REWRITES) else "")
        return (f"{self.planted}{place}; {self.qps} QPs x {self.messages} {self.verb}s of "
                f"{self.message_size} B, {self.pattern}, {self.rate}G, {self.ip}, "
                f"{'routed' if self.routed else 'bridged'}, "
                f"{'equal' if self.equal_psns else 'random'} PSNs, ports {self.udp_ports}, "
                f"{'selective repeat' if self.selective_repeat else 'go-back-N'}, "
                f"responder {self.out_of_order}s, timeout code {self.timeout_code}")
