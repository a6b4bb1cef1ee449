"""One transmission of a packet, and its bytes on each link."""

import struct
import zlib
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address
from typing import Any, NamedTuple

ROCE_PORT = 4791
PSN_MASK = 0xffffff
ECT0, CE = 2, 3
LOSSLESS_PRIORITY = 3
CM_TIMEOUT_CODE = 18

# First, middle, last and only packet of a message.
OPCODES = {"send": (0x00, 0x01, 0x02, 0x04), "write": (0x06, 0x07, 0x08, 0x0a),
           "response": (0x0d, 0x0e, 0x0f, 0x10)}
READ_REQUEST, ACKNOWLEDGE, FLUSH, ATOMIC_WRITE, UD_SEND, CNP = 0x0c, 0x11, 0x1c, 0x1d, 0x64, 0x81
ACK_SYNDROME, SEQUENCE_NAK_SYNDROME = 0x1f, 0x60

Address = IPv4Address | IPv6Address


class Sighting(NamedTuple):
    """A packet as it passes the middle of a link, where a tap would be."""
    time: float
    tos: int


@dataclass(eq=False)
class Packet:
    kind: str  # request, response, ack, nak, cnp, cm or pause
    forward: bool  # from a requester towards the responder
    source: Address
    destination: Address
    opcode: int = 0
    qp: int = 0
    psn: int = 0
    ack_request: bool = False
    headers: bytes = b""  # what follows the BTH; for a pause, what follows the EtherType
    payload: int = 0
    ports: tuple[int, int] = (0xc000, ROCE_PORT)
    tos: int = 0
    ip_id: int = 0
    # The truth, which is not on the wire.
    connection: Any = None
    index: int = 0  # the PSN, counted from the connection's first
    psns: int = 1  # more for a READ request
    resent: bool = False
    dropped: bool = False
    sightings: dict[int, Sighting] = field(default_factory=dict)  # by link

    def wire_bits(self) -> int:
        overhead = 82 if self.source.version == 4 else 102
        return 8 * (overhead + len(self.headers) + self.payload + -self.payload % 4)


def opcode_of(verb: str, first: bool, last: bool) -> int:
    return OPCODES[verb][3 if first and last else 0 if first else 2 if last else 1]


def reth(address: int, length: int) -> bytes:
    return struct.pack(">QII", address, 0x1234, length)


def aeth(syndrome: int, msn: int) -> bytes:
    return struct.pack(">I", syndrome << 24 | msn)


def cm_path(client: Address, server: Address, mtu: int, timeout_code: int) -> bytes:
    """What a REQ says about the path, from the P_Key to the local ACK timeout."""
    gids = b"".join(host.packed.rjust(6, b"\xff").rjust(16, b"\0") for host in (client, server))
    return struct.pack(">HBBI32s5xBxB", 0xffff, (mtu.bit_length() - 8) << 4 | 7, 0xf0,
                       0xffff_ffff, gids, 64, timeout_code << 3)


def cm_headers(message: str, transaction: int, qp: int = 0, psn: int = 0, retry_count: int = 7,
               path: bytes = b"") -> bytes:
    """The DETH and the MAD of a REQ, REP, RTU or REJ."""
    active_id, passive_id = 0x1000 + transaction, 0x2000 + transaction
    cm_timeout = CM_TIMEOUT_CODE << 3
    attribute, body = {
        "REQ": (0x10, struct.pack(">I4xQ16xI7xBI", active_id, 0x0106_4853, qp << 8, cm_timeout,
                                  psn << 8 | cm_timeout | retry_count) + path),
        "REJ": (0x12, struct.pack(">II2xH", 0, active_id, 8)),  # invalid service ID
        "REP": (0x13, struct.pack(">II4xI4xI", passive_id, active_id, qp << 8, psn << 8)),
        "RTU": (0x14, struct.pack(">II", active_id, passive_id))}[message]
    return (struct.pack(">II4B4xQH6x", 0x8001_0000, 1, 1, 7, 2, 3, transaction, attribute)
            + body.ljust(232, b"\0"))


def pfc_body(quanta: int) -> bytes:
    times = [quanta * (priority == LOSSLESS_PRIORITY) for priority in range(8)]
    return struct.pack(">10H", 0x0101, 1 << LOSSLESS_PRIORITY, *times)


def ip_header(source: Address, destination: Address, protocol: int, length: int,
              tos: int = 0, ttl: int = 64, ip_id: int = 0) -> bytes:
    addresses = source.packed + destination.packed
    if source.version == 6:
        return struct.pack(">IHBB", 6 << 28 | tos << 20, length, protocol, ttl) + addresses
    start = struct.pack(">BBHHHBB", 0x45, tos, 20 + length, ip_id, 0x4000, ttl, protocol)
    # The ones' complement sum of 16-bit words is their value modulo 0xffff.
    checksum = -int.from_bytes(start + addresses, "big") % 0xffff
    return start + checksum.to_bytes(2, "big") + addresses


def ip_packet(packet: Packet, tos: int, ttl: int) -> bytes:
    pad = -packet.payload % 4
    is_cnp = packet.kind == "cnp"
    bth = struct.pack(">BBHII", packet.opcode, (0 if is_cnp else 0x40) | pad << 4, 0xffff,
                      is_cnp << 30 | packet.qp, packet.ack_request << 31 | packet.psn)
    rest = packet.headers + bytes(packet.payload + pad)
    length = 8 + len(bth) + len(rest) + 4
    ip = ip_header(packet.source, packet.destination, 17, length, tos, ttl, packet.ip_id)
    headers = ip + struct.pack(">4H", *packet.ports, length, 0) + bth
    masked = bytearray(headers)
    if packet.source.version == 6:
        masked[0] |= 0x0f
    variant = (1, 8, 10, 11) if packet.source.version == 4 else (1, 2, 3, 7)
    for position in (*variant, len(ip) + 6, len(ip) + 7, len(ip) + 12):
        masked[position] = 0xff
    return headers + rest + struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked + rest))


def ethernet_frame(packet: Packet, link: int, routed: bool) -> bytes:
    def mac(host: Address, is_left_end: bool, own_port: bool) -> bytes:
        if own_port and link != (0 if is_left_end else 2):
            return bytes((2, 0, 0, 0xee, link, is_left_end))  # a port of a switch
        return b"\2\0" + host.packed[-4:]

    if packet.kind == "pause":
        return (bytes.fromhex("0180c2000001") + mac(packet.source, packet.forward, True)
                + b"\x88\x08" + packet.headers).ljust(60, b"\0")
    switches_passed = link if packet.forward else 2 - link
    return (mac(packet.destination, not packet.forward, routed)
            + mac(packet.source, packet.forward, routed)
            + (b"\x08\x00" if packet.source.version == 4 else b"\x86\xdd")
            + ip_packet(packet, packet.sightings[link].tos, 64 - routed * switches_passed))
