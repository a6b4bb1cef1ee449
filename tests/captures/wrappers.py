"""The tags, tunnels and mirror encapsulations in which a frame can reach a sniffer."""

import struct
from ipaddress import ip_address

from packets import LOSSLESS_PRIORITY, Packet, ip_header

MIRRORS = ("erspan_1", "erspan_2", "erspan_3", "gre_8949")
IPV4_TUNNELS = ("ip_in_ip", "ipv4_in_ipv6")
WRAPPERS = ("vlan", "arista", "vn_tag", "vxlan", "geneve", "mpls", *MIRRORS, *IPV4_TUNNELS)
LARGEST_OVERHEAD = 60

MIRROR_SOURCES = [ip_address(f"192.0.2.{1 + tap}") for tap in range(3)]
COLLECTOR = ip_address("192.0.2.99")
TUNNEL_ENDS = {4: (ip_address("198.51.100.1"), ip_address("198.51.100.2")),
               6: (ip_address("2001:db8::1"), ip_address("2001:db8::2"))}


def mirrored(wrapper: str, frame: bytes, tap: int, sequence: int, stamp: int) -> bytes:
    session = 1 + tap
    if wrapper == "erspan_1":
        gre = struct.pack(">HH", 0, 0x88be)
    elif wrapper == "erspan_2":
        gre = struct.pack(">HHIHH4x", 0x1000, 0x88be, sequence, 1 << 12, session)
    elif wrapper == "erspan_3":
        # The last 6 says that the stamp's granularity is the user's choice.
        gre = struct.pack(">HHIHHIHH", 0x1000, 0x22eb, sequence, 2 << 12, session,
                          stamp & 0xffff_ffff, 0, 6)
    else:
        gre = struct.pack(">HH22x", 0, 0x8949)
    ip = ip_header(MIRROR_SOURCES[tap], COLLECTOR, 47, len(gre) + len(frame))
    return bytes.fromhex("0200c0000263 0200c00002fe 0800") + ip + gre + frame


def tunnelled(wrapper: str, frame: bytes, packet: Packet, tos: int) -> bytes:
    if wrapper in IPV4_TUNNELS:
        protocol, inner = 4, frame[14:]
    else:
        port, header = ((4789, struct.pack(">II", 0x0800_0000, 5000 << 8)) if wrapper == "vxlan"
                        else (6081, struct.pack(">HHI", 0, 0x6558, 5000 << 8)))
        entropy = 0xc000 | packet.ports[0]
        protocol, inner = 17, struct.pack(">4H", entropy, port, 16 + len(frame), 0) + header + frame
    version, ethertype = (6, b"\x86\xdd") if wrapper == "ipv4_in_ipv6" else (4, b"\x08\x00")
    source, destination = TUNNEL_ENDS[version][::1 if packet.forward else -1]
    outer = ip_header(source, destination, protocol, len(inner), tos)
    return frame[:12] + ethertype + outer + inner


def wrap(wrapper: str, frame: bytes, packet: Packet, tos: int, tap: int, sequence: int,
         stamp: int) -> bytes:
    macs, rest = frame[:12], frame[12:]
    if wrapper in MIRRORS:
        return mirrored(wrapper, frame, tap, sequence, stamp)
    if wrapper == "arista":
        return macs + struct.pack(">HHHII", 0xd28b, 1, 0x10, *divmod(stamp, 10**9)) + rest
    if wrapper == "none" or packet.kind == "pause":  # PFC frames are never tagged or tunnelled.
        return frame
    if wrapper == "vlan":
        return macs + struct.pack(">HH", 0x8100, LOSSLESS_PRIORITY << 13 | 100) + rest
    if wrapper == "vn_tag":
        return macs + struct.pack(">HI", 0x8926, 1) + rest
    if wrapper == "mpls":
        return macs + struct.pack(">HI", 0x8847, 1000 << 12 | 1 << 8 | 64) + frame[14:]
    return tunnelled(wrapper, frame, packet, tos)
