"""Judges the output of analyze by the simulation's truth, and by what the taps could see."""

from collections import Counter
from ipaddress import ip_address
from typing import Any, Callable, Iterator

from capture import Capture
from packets import CE, Packet
from scenario import HARMLESS, MS, PAUSES, REWRITES, SINGLE_DROPS, US
from transport import Connection

Json = dict[str, Any]


class Oracle:
    def __init__(self, capture: Capture, report: Json, status: int) -> None:
        self.capture, self.report, self.status = capture, report, status
        self.simulation = capture.simulation
        self.scenario, self.packets = self.simulation.scenario, self.simulation.packets
        self.victim = self.simulation.network.victim
        self.captured = set().union(*capture.seen.values())
        self.missed = set().union(*capture.missed.values())  # by at least one tap
        self.evidence_lost = bool(capture.evidence & self.missed - self.captured)

    # What the report refers to.

    def connections_of(self, index: int | None) -> list[Connection]:
        """The true connections that a reported one may be; none if it mixes the ends of two."""
        if index is None or self.report["connections"][index]["paired_by"] == "guess":
            return self.simulation.connections
        ends = {(ip_address(end["address"]), end["qp"])
                for end in self.report["connections"][index]["ends"] if end["qp"] is not None}
        return [connection for connection in self.simulation.connections if ends <= {
            (end.nic.address, end.qp) for end in (connection.requester, connection.responder)}]

    def hop_fits(self, finding: Json, packet: Packet, is_upstream: Callable[[int], bool]) -> bool:
        """Whether the finding's hop, if any, is the packet's and spans the faulty place."""
        if finding.get("hop") is None:
            return True
        hop = self.report["hops"][finding["hop"]]
        if (ip_address(hop["source"]), ip_address(hop["destination"])) != (
                packet.source, packet.destination):
            return False
        # Only separate files give the taps names that the test knows.
        return any(is_upstream(start) and not is_upstream(end) and (
            self.capture.layout != "files" or start_name in hop["from"] and end_name in hop["to"])
            for start, start_name in self.capture.names.items()
            for end, end_name in self.capture.names.items())

    def taps_passed(self, packet: Packet) -> int:
        return sum(link in packet.sightings for link in self.capture.taps)

    # False statements.

    def falsehoods(self) -> Iterator[str]:
        findings = self.report["findings"]
        if (self.status == 1) != bool(findings):
            yield f"exit status {self.status} with {len(findings)} findings"
        for finding in findings:
            if not self.is_true(finding):
                yield describe(finding)
        yield from self.false_totals()
        if self.scenario.planted in ("plain", "spraying", "queueing"):
            yield from self.false_goodputs()

    def is_true(self, finding: Json) -> bool:
        kind, planted = finding["kind"], self.scenario.planted
        if kind in ("time_paused", "pause_storm"):
            return planted in (kind, "pause_storm")
        if kind in REWRITES:
            return planted == kind and self.rewrite_is_true(finding)
        if (kind, planted) == ("connection_unanswered", "connection_rejected"):
            return self.evidence_lost
        if kind in ("marks_without_cnps", "wrong_udp_port", "connection_rejected",
                    "connection_unanswered"):
            return planted == kind
        if kind == "throughput_collapse":
            return planted in PAUSES or any(packet.resent for packet in self.packets) or any(
                connection.timeouts for connection in self.simulation.connections)
        if kind == "unfairness":
            return planted not in HARMLESS and 2 <= sum(
                connection.died or connection.finished - connection.started > 3.5 * MS
                for connection in self.simulation.connections)
        connections = self.connections_of(finding["connection"])
        if kind == "loss":
            return self.loss_is_true(finding, connections)
        return any(self.happened(kind, connection) for connection in connections)

    def happened(self, kind: str, connection: Connection) -> bool:
        if kind in ("reordering", "psn_reuse"):
            return kind == self.scenario.planted and self.victim.connection is connection
        packets = [packet for packet in self.packets if packet.connection is connection]
        resent = any(packet.resent for packet in packets)
        if kind.endswith("_recovery") and resent and self.evidence_lost:
            return True  # The hole may hide what caused the retransmission.
        executed = self.simulation.queue_pairs[connection][1].expected
        trips = connection.round_trips or [0]
        queues_behind_itself = self.scenario.qps == 1 and self.scenario.planted in HARMLESS
        return {
            "nak_recovery": resent and any(packet.kind == "nak" for packet in packets),
            "read_recovery": resent and any(packet.dropped and packet.kind == "response"
                                            for packet in packets),
            "timeout_recovery": connection.timeouts > 0,
            "no_answer": connection.died,
            "spurious_resend": connection.duplicates_received > 0 or any(
                packet.resent and packet.dropped and packet.index < executed for packet in packets),
            "latency_inflation": max(trips) - min(trips) > 18 * US and not queues_behind_itself,
        }.get(kind, False)

    def loss_is_true(self, finding: Json, connections: list[Connection]) -> bool:
        packets = [packet for packet in self.packets if packet.connection in connections]
        dropped = [packet for packet in packets if packet.dropped]
        # A packet that a sniffer missed, and that was then resent, looks like a lost one.
        resent = {(packet.connection, packet.index + step) for packet in packets if packet.resent
                  for step in range(packet.psns)}
        lookalikes = [packet for packet in packets
                      if packet in self.missed and (packet.connection, packet.index) in resent]
        if any(finding["psn"] in (None, packet.psn) for packet in lookalikes):
            return True
        # So does a packet that was overtaken out of sight.
        if self.scenario.planted == "reordering" and not self.overtaking_shows():
            return self.victim.connection in connections and (
                finding["side"] != "before" or self.victim in self.missed)
        return finding["count"] <= len(dropped) + len(lookalikes) and any(
            finding["side"] in ("unknown", "after" if self.taps_passed(packet) else "before")
            and self.hop_fits(finding, packet, packet.sightings.__contains__) for packet in dropped)

    def rewrite_is_true(self, finding: Json) -> bool:
        rewritten = {(packet.source, packet.destination): packet for packet in self.packets
                     if len({seen.tos for seen in packet.sightings.values()}) > 1}
        return any(self.hop_fits(finding, packet,
                                 lambda link: (link <= self.scenario.switch) == packet.forward)
                   for packet in rewritten.values())

    def marked_packets(self) -> set[Packet]:
        return {packet for link, packets in self.capture.seen.items() for packet in packets
                if packet.sightings[link].tos & 3 == CE}

    def false_totals(self) -> Iterator[str]:
        kinds = Counter(packet.kind for packet in self.captured)
        limits = {"retransmitted": sum(packet.resent for packet in self.packets)
                  + (self.scenario.planted == "psn_reuse"),
                  "missed_by_capture": sum(map(len, self.capture.missed.values())),
                  "sequence_naks": kinds["nak"], "cnps": kinds["cnp"], "pfc_frames": kinds["pause"],
                  "ce_marked": len(self.marked_packets()), "rnr_naks": 0, "fatal_naks": 0}
        for name, limit in limits.items():
            total = self.report["totals"][name]
            if total > limit or name == "ce_marked" and total < limit and self.status != 3:
                yield f"totals.{name} {total} (truth {limit})"
        if self.report["icrc"]["bad"]:
            yield f"icrc.bad {self.report['icrc']['bad']} (truth 0)"

    def false_goodputs(self) -> Iterator[str]:
        for index, reported in enumerate(self.report["connections"]):
            connections = self.connections_of(index)
            if len(connections) != 1:
                continue
            connection = connections[0]
            data = [packet for packet in self.packets
                    if packet.connection is connection and packet.payload]
            duration = connection.finished - connection.started
            # In a shorter flow, the result depends on where its start and its end are put.
            edge = max(connection.round_trips) + abs(self.capture.skew) + US
            if len(data) < 64 or duration < 12 * edge or not {data[0], data[-1]} <= self.captured:
                continue
            truth = 8e9 * sum(packet.payload for packet in data) / duration
            for goodput in (flow["goodput_bps"] for flow in reported["flows"]):
                if goodput is not None and abs(goodput / truth - 1) > 0.15:
                    yield f"goodput {goodput / 1e9:.3g} Gb/s (truth {truth / 1e9:.3g})"

    # The planted anomaly.

    def outcome(self) -> str:
        """One of found, undecidable and missed; or clean, if no anomaly was planted."""
        if self.scenario.planted in HARMLESS:
            return "undecidable" if self.status == 3 else "clean"
        findings = [finding for finding in self.report["findings"] if self.is_true(finding)]
        if any(map(self.names_anomaly, findings)):
            return "found"
        if self.status == 3 or any("cannot tell" in text for text in self.report["warnings"]):
            return "undecidable"
        # Whatever caused it, a NAK and its retransmission must not go unmentioned.
        silent_on_nak = (not self.report["findings"] and self.victim and self.recovery_shows()
                         and any(packet.kind == "nak" for packet in self.captured))
        return "missed" if self.anomaly_shows() or silent_on_nak else "undecidable"

    def names_anomaly(self, finding: Json) -> bool:
        s, kind = self.scenario, finding["kind"]
        if s.planted in SINGLE_DROPS:
            if self.victim.connection not in self.connections_of(finding["connection"]):
                return False
            if (0 < self.taps_passed(self.victim) < len(self.capture.taps)
                    and self.capture.layout != "merged"
                    and not self.capture.evidence & self.missed):
                # A lost ACK is reported by the needless retransmission that it causes.
                wanted = "spurious_resend" if self.victim.kind == "ack" else "loss"
                return (kind == wanted and finding["hop"] is not None
                        and self.hop_fits(finding, self.victim, self.victim.sightings.__contains__))
            # A timeout need not show which packet was lost.
            return kind == "loss" or self.victim.connection.timeouts > 0 and kind in (
                "timeout_recovery", "spurious_resend")
        if s.planted == "pause_storm" and kind == "time_paused":
            # Right if the storm is less than 80% of the capture, or its quanta were taken for 100G.
            end = max(connection.finished for connection in self.simulation.connections)
            return s.pause_length < 0.85 * end or s.rate != 100 and not self.capture.states_rate
        return kind == ("no_answer" if s.planted == "dead_path" else s.planted)

    def anomaly_shows(self) -> bool:
        """Whether an engineer with Wireshark could find the anomaly in the files."""
        planted, seen = self.scenario.planted, self.capture.seen
        if planted in SINGLE_DROPS:
            return not self.evidence_lost and self.recovery_shows()
        if planted == "dead_path":
            return any(count >= 3 for packets in seen.values() for count in Counter(
                (packet.connection, packet.index) for packet in packets
                if packet.kind == "request").values())
        if planted == "reordering":
            return not self.evidence_lost and self.overtaking_shows()
        if planted == "marks_without_cnps":
            marks = [packet.sightings[2].time for packet in self.marked_packets()]
            return bool(marks) and any(
                packet.kind == "ack" and packet.sightings[2].time > min(marks) + 60 * US
                for packet in self.captured)
        if planted in REWRITES:
            copies = {(packet, packet.sightings[link].tos)
                      for link, packets in seen.items() for packet in packets}
            return len(copies) > len(self.captured)
        if planted == "psn_reuse":
            return sum(packet.kind == "request" and packet.index == self.victim.index
                       for packet in self.capture.evidence & self.captured) == 2
        if planted == "wrong_udp_port":
            return any(packet.kind == "ack" for packet in self.captured)
        if planted in PAUSES:
            return self.scenario.link in seen
        if planted == "connection_unanswered":
            return len(self.capture.evidence & self.captured) >= 3
        return not self.evidence_lost

    def recovery_shows(self) -> bool:
        """Whether the PSNs go back at some tap. A lost tail that no tap saw leaves no trace."""
        for packets in self.capture.seen.values():
            next_new = {"request": 0, "response": 0}
            for packet in packets:
                if packet.connection is self.victim.connection and packet.kind in next_new:
                    if packet.index < next_new[packet.kind]:
                        return True
                    next_new[packet.kind] = packet.index + packet.psns
        return False

    def overtaking_shows(self) -> bool:
        """Whether a tap saw the two packets swapped, or the late one acknowledged unrepeated."""
        victim, overtaker = self.victim, self.simulation.network.overtaker
        for link, packets in self.capture.seen.items():
            if link > self.scenario.switch and victim in packets and overtaker in packets:
                return True
            if self.capture.skew or self.capture.evidence & self.missed:
                continue
            own = [packet for packet in packets if packet.connection is victim.connection]
            resends = [packet.sightings[link].time for packet in own
                       if packet.resent and packet.index == victim.index]
            if any(not packet.forward and packet.index - (packet.kind == "nak") >= victim.index
                   and all(packet.sightings[link].time + US < time for time in resends)
                   for packet in own):
                return True
        return False


def describe(finding: Json) -> str:
    details = [f"{key} {finding[key]}" for key in ("connection", "side", "hop", "psn", "count")
               if finding.get(key) is not None]
    return f"{finding['kind']} ({', '.join(details)})"
