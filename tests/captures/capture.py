"""Draws a way of capturing a simulation, and writes the files."""

import struct
from pathlib import Path
from random import Random
from typing import NamedTuple

from packets import Packet, ethernet_frame
from scenario import CM_FAILURES, MARKS, MS, PAUSES, REWRITES, SECOND, US
from simulation import Simulation
from wrappers import IPV4_TUNNELS, LARGEST_OVERHEAD, WRAPPERS, wrap

EPOCH = 1_700_000_000 * SECOND


class Record(NamedTuple):
    stamp: int
    interface: int
    frame: bytes


def key_evidence(simulation: Simulation) -> set[Packet]:
    """The few packets without which the planted anomaly may not be recognised."""
    packets, victim = simulation.packets, simulation.network.victim
    if simulation.scenario.planted in CM_FAILURES:
        return simulation.failed_handshake
    if victim is None or simulation.scenario.planted in MARKS:
        return set()
    first_resend = next((packet for packet in packets
                         if packet.resent and packet.connection is victim.connection), victim)
    return {packet for packet in packets if packet.connection is victim.connection and (
        packet.kind == "nak" or any(packet.index - 1 <= key.index <= packet.index + packet.psns
                                    for key in (victim, first_resend)))}


class Capture:
    def __init__(self, simulation: Simulation, rng: Random) -> None:
        self.simulation, self.rng = simulation, rng
        s = simulation.scenario
        links = set(rng.sample(range(3), rng.choice((1, 1, 1, 2, 2, 3))))
        if rng.random() < 0.6:  # Otherwise these anomalies would mostly be out of sight.
            links |= ({s.switch, s.switch + 1} if s.planted in REWRITES
                      else {s.link} if s.planted in PAUSES else set())
        # A tap's name, and its place among the files, say nothing about its place on the path.
        self.taps = rng.sample(sorted(links), len(links))
        self.names = {link: f"tap-{letter}" for link, letter in zip(self.taps, "xyz")}
        reach = rng.choice((0, 20 * US, 5 * MS)) if len(links) > 1 else 0
        self.offsets = {link: round(rng.uniform(-reach, reach)) for link in self.taps}
        # How far the clock that stamps the responder's frames is ahead of the other direction's.
        self.skew = 0
        if len(links) == 1 and rng.random() < 0.25:
            self.skew = round(rng.uniform(-1, 1) * rng.choice((10, 50, 200)) * US)
        self.layout = rng.choice(("files", "pcapng", "merged"))
        self.resolution = rng.choice((1, 1, US))
        wrappers = [name for name in WRAPPERS if s.ip != "ipv6" or name not in IPV4_TUNNELS]
        self.wrapper = rng.choice(wrappers) if rng.random() < 0.6 else "none"
        headers = 384 if s.planted in CM_FAILURES else 128  # Wireshark needs a MAD whole.
        self.snap_length = rng.choice((65535, headers + LARGEST_OVERHEAD * (
            self.wrapper != "none")))
        self.duplicates = rng.choice((0, 0, 0, 0, 0.03, 1))  # the share of frames mirrored twice
        self.holes = rng.choice(("no", "no", "no", "single", "stretch"))
        self.states_rate = rng.random() < (0.6 if s.planted in PAUSES else 0.1)
        self.evidence = key_evidence(simulation)
        self.spares_evidence = rng.random() < 0.85
        # By link, in the order in which they passed.
        self.seen: dict[int, list[Packet]] = {}
        self.missed: dict[int, set[Packet]] = {}
        self.records: list[Record] = []
        for tap, link in enumerate(self.taps):
            self.sniff(tap, link)
        self.records.sort(key=lambda record: record.stamp)

    def draw_holes(self, packets: list[Packet]) -> set[Packet]:
        rng = self.rng
        missed: set[Packet] = set()
        if self.holes == "single":
            share = rng.uniform(0.005, 0.06)
            missed = {packet for packet in packets if rng.random() < share}
        elif self.holes == "stretch":
            for _ in range(rng.randint(1, 3)):
                start = int(rng.random() * len(packets))
                missed.update(packets[start:start + int(rng.uniform(0.03, 0.2) * len(packets))])
        # Nothing in a capture shows that it lacks a CNP or a PFC frame, so it never does.
        return {packet for packet in missed if packet.kind not in ("cnp", "pause")
                and not (self.spares_evidence and packet in self.evidence)}

    def sniff(self, tap: int, link: int) -> None:
        packets = sorted((packet for packet in self.simulation.packets if link in packet.sightings),
                         key=lambda packet: packet.sightings[link].time)
        self.missed[link] = self.draw_holes(packets)
        self.seen[link] = [packet for packet in packets if packet not in self.missed[link]]
        copies = [(packet.sightings[link].time, packet) for packet in packets]
        lag = self.rng.uniform(20, 950)
        copies += [(time + lag, packet) for time, packet in copies
                   if self.rng.random() < self.duplicates]
        sequences = [0, 0, 0]
        for time, packet in sorted(copies, key=lambda copy: copy[0]):
            # Directions with clocks of their own are also interfaces of their own.
            interface = int(not packet.forward) if self.skew else tap
            sequences[interface] += 1
            if packet not in self.missed[link]:
                stamp = EPOCH + round(time) + self.offsets[link] + self.skew * (not packet.forward)
                frame = ethernet_frame(packet, link, self.simulation.scenario.routed)
                self.records.append(Record(stamp, interface, wrap(
                    self.wrapper, frame, packet, packet.sightings[link].tos, interface,
                    sequences[interface], stamp)))

    def write(self, folder: Path) -> list[str]:
        """Writes the files, and returns the arguments that make analyze read them."""
        names = ["tap-x-in", "tap-x-out"] if self.skew else list(self.names.values())
        if self.layout == "files":
            files = {f"{name}.pcap": self.pcap([record for record in self.records
                                                if record.interface == interface])
                     for interface, name in enumerate(names)}
        elif self.layout == "pcapng":
            files = {"taps.pcapng": self.pcapng(names)}
        else:
            files = {"merged.pcap": self.pcap(self.records)}
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return [*files, *["--rate", f"{self.simulation.scenario.rate}Gbps"] * self.states_rate]

    def pcap(self, records: list[Record]) -> bytes:
        magic = 0xa1b23c4d if self.resolution == 1 else 0xa1b2c3d4
        parts = [struct.pack("<IHH8xII", magic, 2, 4, self.snap_length, 1)]
        for stamp, _, frame in records:
            kept = frame[:self.snap_length]
            parts += [struct.pack("<4I", stamp // SECOND, stamp % SECOND // self.resolution,
                                  len(kept), len(frame)), kept]
        return b"".join(parts)

    def pcapng(self, names: list[str]) -> bytes:
        def padded(data: bytes) -> bytes:
            return data + bytes(-len(data) % 4)

        def block(kind: int, body: bytes) -> bytes:
            length = struct.pack("<I", 12 + len(body))
            return struct.pack("<I", kind) + length + body + length

        parts = [block(0x0a0d0d0a, struct.pack("<IHHq", 0x1a2b3c4d, 1, 0, -1))]
        for name in names:  # The options are if_name and if_tsresol.
            parts.append(block(1, struct.pack("<H2xIHH", 1, self.snap_length, 2, len(name))
                               + padded(name.encode())
                               + struct.pack("<HHB7x", 9, 1, 9 if self.resolution == 1 else 6)))
        for stamp, interface, frame in self.records:
            kept = frame[:self.snap_length]
            ticks = divmod(stamp // self.resolution, 1 << 32)
            parts.append(block(6, struct.pack("<5I", interface, *ticks, len(kept), len(frame))
                               + padded(kept)))
        return b"".join(parts)

    def __str__(self) -> str:
        taps = ", ".join(f"{self.names[link]} on link {link} at {self.offsets[link] / US:+.0f} us"
                         for link in sorted(self.taps))
        return (f"{taps}; {self.layout}, skew {self.skew / US:+.1f} us, {self.resolution} ns "
                f"stamps, wrapper {self.wrapper}, snap {self.snap_length}, {self.holes} holes, "
                f"{self.duplicates:.0%} duplicates{', rate stated' * self.states_rate}")
