#include "wire/capture/dissect.hpp"

#include "wire/ethernet.hpp"
#include "wire/frame.hpp"
#include "wire/transport.hpp"

namespace rocelab {
namespace {

using Kind = Dissection::Kind;
using Layer = Dissection::Protocol::Layer;

constexpr std::uint16_t type_service_vlan = 0x88a8;
constexpr std::uint16_t type_old_service_vlan = 0x9100;
constexpr std::uint16_t type_roce_v1 = 0x8915;
constexpr std::uint16_t type_bridged = 0x6558;
constexpr std::uint16_t type_erspan = 0x88be;
constexpr std::uint16_t type_erspan_3 = 0x22eb;
/// The GRE type of NVIDIA Spectrum's mirror, which is SONiC's default on those switches.
constexpr std::uint16_t type_nvidia_mirror = 0x8949;
constexpr std::uint16_t type_arista = 0xd28b;
constexpr std::uint16_t type_vn_tag = 0x8926;
/// IEEE 802.1BR, the standard form of the VN-Tag.
constexpr std::uint16_t type_e_tag = 0x893f;
constexpr std::uint16_t type_mpls = 0x8847;
constexpr std::uint16_t type_mpls_multicast = 0x8848;
constexpr std::uint16_t geneve_port = 6081;
constexpr std::uint16_t mpls_port = 6635;
constexpr std::uint16_t vxlan_port = 4789;
/// Linux's default VXLAN port, which predates the IANA assignment.
constexpr std::uint16_t old_vxlan_port = 8472;
constexpr std::uint16_t arphrd_infiniband = 32;
constexpr std::uint8_t protocol_ipv4 = 4;
constexpr std::uint8_t protocol_tcp = 6;
constexpr std::uint8_t protocol_ipv6 = 41;
constexpr std::uint8_t protocol_gre = 47;
constexpr std::uint8_t protocol_mpls = 137;
/// An Ethernet frame directly in IP, as in SRv6.
constexpr std::uint8_t protocol_ethernet = 143;
constexpr Opcode opcode_flush{0x1c};
constexpr Opcode opcode_atomic_write{0x1d};

Octets skip_bytes(Octets bytes, std::size_t count) {
  return bytes.subspan(std::min(count, bytes.size()));
}

/// Mixes one more value into a hash.
void mix(std::uint64_t& hash, std::uint64_t value) { hash = (hash + value) * 0x9e37'79b9'7f4b; }

/// The length of the tag that follows this EtherType, without the next EtherType. It is zero if the
/// type is not that of a tag which switches insert, other than a VLAN tag.
std::size_t vendor_tag_bytes(std::uint16_t type, Octets bytes) {
  if (type == type_vn_tag) return 4;
  if (type == type_e_tag) return 6;
  // Arista's subtype 1 is a timestamp. Its version says whether it has 64 bits or 48.
  if (type != type_arista || bytes.size() < 4 || uint16_at(bytes, 0) != 1) return 0;
  const unsigned format = bytes[3] >> 4;
  return format == 1 ? 12 : format == 2 ? 10 : 0;
}

/// An IP packet, as far as it was captured.
struct Datagram {
  Octets bytes;
  /// The total length that the IP header states.
  std::size_t length = 0;
  /// The IP header's length in bytes, with any options or extension headers.
  std::size_t header = 0;
  IpVersion version = IpVersion::v4;
  std::uint8_t traffic_class = 0;
  /// The packet is not a fragment and has no IP options, so its ICRC can be checked.
  bool icrc_is_checkable = true;

  /// The IP payload. Bytes past `length` are padding, an FCS or a mirror's trailer.
  Octets body() const { return skip_bytes(bytes.first(std::min(length, bytes.size())), header); }
};

/// Decodes a frame layer by layer. Each layer's function returns as soon as the frame is too short.
class Dissector {
 public:
  explicit Dissector(Dissection& result) : result_(result) {}

  void link(const CapturedFrame& frame) {
    const Octets bytes = frame.bytes;
    mix(result_.sniffer, frame.origin);
    result_.protocol = {Layer::link, static_cast<std::uint16_t>(frame.link)};
    switch (frame.link) {
      case LinkType::ethernet: ethernet(bytes); break;
      case LinkType::raw_ip:
      case LinkType::ipv4:
      case LinkType::ipv6: bare_ip(bytes); break;
      case LinkType::linux_cooked:
        if (bytes.size() >= 16)
          linux_cooked(uint16_at(bytes, 2), bytes[1], uint16_at(bytes, 14), skip_bytes(bytes, 16));
        break;
      case LinkType::linux_cooked_2:
        if (bytes.size() < 20) break;
        mix(result_.sniffer, uint32_at(bytes, 4));  // the interface index
        linux_cooked(uint16_at(bytes, 8), bytes[10], uint16_at(bytes, 0), skip_bytes(bytes, 20));
        break;
      case LinkType::erf: erf(bytes); break;
      case LinkType::infiniband: result_.kind = Kind::infiniband; break;
      default: result_.kind = Kind::unknown_link;
    }
  }

 private:
  /// Tries one reading of an ambiguous header, and undoes it if it leads to nothing known.
  template <typename Decode>
  bool decodes(Decode decode) {
    const Dissection before = result_;
    const unsigned depth = tunnel_depth_;
    decode();
    if (result_.kind != Kind::other) return true;
    result_ = before;
    tunnel_depth_ = depth;
    return false;
  }

  /// Takes the fields of the header that Linux puts in place of Ethernet's, as in `tcpdump -i any`.
  void linux_cooked(std::uint16_t arphrd_type, std::uint8_t direction, std::uint16_t type,
                    Octets bytes) {
    mix(result_.path_position, direction);
    if (arphrd_type == arphrd_infiniband)
      result_.kind = Kind::infiniband;
    else
      by_ethertype(type, bytes);
  }

  /// Endace's Extensible Record Format, which ibdump writes. Types 21 and 25 are InfiniBand, and 2,
  /// 11, 16 and 20 are Ethernet.
  void erf(Octets bytes) {
    constexpr std::uint8_t has_extension = 0x80;
    if (bytes.size() < 16) return;
    const unsigned type = bytes[8] & ~has_extension;
    bool has_next = (bytes[8] & has_extension) != 0;
    mix(result_.sniffer, bytes[9] & 3);  // the capture card's port
    for (bytes = skip_bytes(bytes, 16); has_next && !bytes.empty(); bytes = skip_bytes(bytes, 8))
      has_next = (bytes[0] & has_extension) != 0;
    if (type == 21 || type == 25) {
      result_.kind = Kind::infiniband;
    } else if (type == 2 || type == 11 || type == 16 || type == 20) {
      // The format has two bytes of padding here, which ibdump leaves out.
      // So decode the frame with the padding first, and then without it.
      if (!decodes([&] { ethernet(skip_bytes(bytes, 2)); })) ethernet(bytes);
    } else {
      result_.kind = Kind::unknown_link;
    }
  }

  void ethernet(Octets bytes) {
    if (bytes.size() < ethernet::header) return;
    result_.source_mac = Mac{std::uint64_t{uint16_at(bytes, 6)} << 32 | uint32_at(bytes, 8)};
    result_.vlan.reset();
    vlan_tags_ = 0;
    by_ethertype(uint16_at(bytes, 12), skip_bytes(bytes, ethernet::header));
  }

  void by_ethertype(std::uint16_t type, Octets bytes) {
    while (type != ethernet::type_ipv4) {
      const bool is_vlan =
          type == ethernet::type_vlan || type == type_service_vlan || type == type_old_service_vlan;
      const std::size_t tag = is_vlan ? 2 : vendor_tag_bytes(type, bytes);
      if (tag == 0 || bytes.size() < tag + 2) break;
      if (is_vlan) {
        ++vlan_tags_;
        // The offset makes a tag with VLAN ID 0 change the hash too.
        mix(result_.path_position, 0x1000 + result_.vlan.emplace(uint16_at(bytes, 0) & 0xfff));
      }
      type = uint16_at(bytes, tag);
      bytes = skip_bytes(bytes, tag + 2);
    }
    result_.protocol = {Layer::ethertype, type};
    if (type == ethernet::type_ipv4) {
      ipv4(bytes);
    } else if (type == ethernet::type_ipv6) {
      ipv6(bytes);
    } else if (type == type_mpls || type == type_mpls_multicast) {
      mpls(bytes);
    } else if (type == type_roce_v1) {
      result_.kind = Kind::roce_v1;
    } else if (const auto pause =
                   type == ethernet::type_mac_control ? parse_mac_control(bytes) : std::nullopt) {
      result_.kind = Kind::pause;
      result_.pause = *pause;
    }
  }

  void bare_ip(Octets bytes) {
    if (!bytes.empty()) bytes[0] >> 4 == 6 ? ipv6(bytes) : ipv4(bytes);
  }

  void ipv4(Octets bytes) {
    constexpr std::size_t min_header = 20;
    constexpr std::uint16_t more_fragments_bit = 0x2000;
    if (bytes.size() < min_header || bytes[0] >> 4 != 4) return;
    const std::size_t header = std::size_t{4} * (bytes[0] & 0xf);
    const std::uint16_t fragment = uint16_at(bytes, 6);
    // Only the first fragment, whose offset is zero, has a transport header.
    if (header < min_header || fragment % more_fragments_bit != 0) return;
    result_.source = bytes.subspan(12, 4);
    result_.destination = bytes.subspan(16, 4);
    result_.ip_id = uint16_at(bytes, 4);
    mix(result_.path_position, result_.ttl = bytes[8]);
    transport(bytes[9], {bytes, uint16_at(bytes, 2), header, IpVersion::v4, bytes[1],
                         header == min_header && (fragment & more_fragments_bit) == 0});
  }

  void ipv6(Octets bytes) {
    constexpr std::size_t min_header = 40;
    if (bytes.size() < min_header || bytes[0] >> 4 != 6) return;
    std::size_t header = min_header;
    std::uint8_t next = bytes[6];  // the Next Header field
    // Skip the extension headers: hop-by-hop options, routing, and destination options.
    while ((next == 0 || next == 43 || next == 60) && header + 2 <= bytes.size()) {
      next = bytes[header];
      header += std::size_t{8} * (bytes[header + 1] + 1);
    }
    result_.source = bytes.subspan(8, 16);
    result_.destination = bytes.subspan(24, 16);
    result_.ip_id = 0;
    mix(result_.path_position, result_.ttl = bytes[7]);
    transport(next, {bytes, min_header + uint16_at(bytes, 4), header, IpVersion::v6,
                     static_cast<std::uint8_t>(uint16_at(bytes, 0) >> 4), header == min_header});
  }

  void transport(std::uint8_t protocol, const Datagram& ip) {
    const Octets body = ip.body();
    result_.protocol = {Layer::ip, protocol};
    if (body.size() < 4) return;
    result_.source_port = uint16_at(body, 0);
    const std::uint16_t port = result_.destination_port = uint16_at(body, 2);
    if (protocol == protocol_udp) result_.protocol = {Layer::udp, port};
    if (protocol == protocol_udp && port == roce_udp_port) {
      roce(ip);
    } else if (protocol == protocol_tcp && body.size() >= 20) {
      result_.kind = Kind::tcp;
      result_.payload = skip_bytes(body, std::size_t{4} * (body[12] >> 4));
    } else if (++tunnel_depth_ > max_tunnels) {
      return;
    } else if (protocol == protocol_gre) {
      gre(body);
    } else if (protocol == protocol_udp) {
      other_udp(port, ip);
    } else if (protocol == protocol_ipv4 || protocol == protocol_ipv6) {
      bare_ip(tunnel_body(ip));
    } else if (protocol == protocol_ethernet) {
      ethernet(tunnel_body(ip));
    } else if (protocol == protocol_mpls) {
      mpls(tunnel_body(ip));
    }
  }

  /// The payload of a tunnel's outer packet, whose CE mark the inner packet inherits.
  Octets tunnel_body(const Datagram& ip) {
    outer_ecn_marked_ = outer_ecn_marked_ || Packet{.traffic_class = ip.traffic_class}.is_marked();
    return ip.body();
  }

  void other_udp(std::uint16_t port, const Datagram& ip) {
    // VXLAN's header has 8 bytes. So has Geneve's, before its options.
    constexpr std::size_t tunnel_header = 8;
    if (port == vxlan_port || port == old_vxlan_port) {
      ethernet(skip_bytes(tunnel_body(ip), udp_bytes + tunnel_header));
    } else if (port == mpls_port) {
      mpls(skip_bytes(tunnel_body(ip), udp_bytes));
    } else if (port == geneve_port) {
      const Octets geneve = skip_bytes(tunnel_body(ip), udp_bytes);
      if (geneve.size() < tunnel_header) return;
      const std::size_t options = std::size_t{4} * (geneve[0] & 0x3f);
      tunnelled(uint16_at(geneve, 2), skip_bytes(geneve, tunnel_header + options));
    } else {
      misdirected_answer(ip);
    }
  }

  /// The payload of GRE or Geneve, which name it by an EtherType.
  void tunnelled(std::uint16_t type, Octets bytes) {
    type == type_bridged ? ethernet(bytes) : by_ethertype(type, bytes);
  }

  /// MPLS does not name its payload. That is an IP packet, or a pseudowire's Ethernet frame with or
  /// without a control word, whose first four bits are zero.
  void mpls(Octets bytes) {
    constexpr std::size_t label_bytes = 4;
    if (++tunnel_depth_ > max_tunnels) return;
    for (bool is_last = false; !is_last; bytes = skip_bytes(bytes, label_bytes)) {
      if (bytes.size() <= label_bytes) return;
      is_last = (bytes[2] & 1) != 0;
      mix(result_.path_position, bytes[3]);  // the label's TTL
    }
    if (decodes([&] { bare_ip(bytes); })) return;
    if (bytes[0] >> 4 == 0 && decodes([&] { ethernet(skip_bytes(bytes, 4)); })) return;
    decodes([&] { ethernet(bytes); });
  }

  /// GRE's flags say which optional fields it has: a checksum (0x8000), a key (0x2000) and a
  /// sequence number (0x1000). ERSPAN I has no sequence number and no header of its own. The header
  /// of ERSPAN II has 8 bytes, and that of ERSPAN III has 12, or 20 with its optional subheader.
  void gre(Octets bytes) {
    const std::uint16_t flags = uint16_at(bytes, 0);
    const std::uint16_t type = uint16_at(bytes, 2);
    const auto field_bytes = [&](unsigned flag) -> std::size_t {
      return (flags & flag) != 0 ? 4 : 0;
    };
    const std::size_t sequence_offset = 4 + field_bytes(0x8000) + field_bytes(0x2000);
    const bool has_sequence = field_bytes(0x1000) > 0;
    const Octets inner = skip_bytes(bytes, sequence_offset + field_bytes(0x1000));
    result_.protocol = {Layer::gre, type};
    if (inner.size() < 12) return;
    if (type != type_erspan && type != type_erspan_3 && type != type_nvidia_mirror) {
      tunnelled(type, inner);
      if (result_.protocol == Dissection::Protocol{Layer::ethertype, type})
        result_.protocol.layer = Layer::gre;
      return;
    }

    // The outer source address is that of the switch that mirrors.
    mix(result_.sniffer, big_endian(result_.source.last(4)));
    std::size_t header = type == type_nvidia_mirror ? 22 : 0;
    if (type == type_erspan_3 || (type == type_erspan && has_sequence)) {
      header = type == type_erspan ? 8 : (inner[11] & 1) != 0 ? 20 : 12;
      mix(result_.sniffer, result_.erspan_session.emplace(uint16_at(inner, 2) & 0x3ff));
      if (has_sequence) result_.mirror = {result_.sniffer, uint32_at(bytes, sequence_offset)};
      // The direction bit tells a frame mirrored at ingress from the same frame mirrored at egress.
      if (type == type_erspan_3) mix(result_.path_position, inner[11] & 8);
    }
    constexpr unsigned frame_type_ip = 2;
    const bool holds_ip = type == type_erspan_3 && (inner[10] >> 2 & 0x1f) == frame_type_ip;
    holds_ip ? bare_ip(skip_bytes(inner, header)) : ethernet(skip_bytes(inner, header));
  }

  /// Some stacks answer as an ordinary UDP server would, from port 4791 to the request's source
  /// port. A datagram from any other port is taken for an answer only if its ICRC is right.
  void misdirected_answer(const Datagram& ip) {
    const Octets bth = skip_bytes(ip.body(), udp_bytes);
    // The low four bits of a BTH's second byte are its version, which is zero.
    if (bth.size() < bth_bytes || (bth[1] & 0xf) != 0) return;
    const PacketKind kind = info(Opcode{bth[0]}).kind;
    if (kind != PacketKind::ack && kind != PacketKind::response && kind != PacketKind::cnp) return;
    roce(ip);
    const bool is_answer = result_.kind == Kind::roce && (result_.source_port == roce_udp_port ||
                                                          result_.icrc == Dissection::Icrc::ok);
    result_.kind = is_answer ? Kind::misdirected_answer : Kind::other;
  }

  void roce(const Datagram& ip) {
    const Octets transport = skip_bytes(ip.body(), udp_bytes);
    const std::size_t overhead = ip.header + udp_bytes + icrc_bytes;
    result_.kind = Kind::unreadable_roce;
    if (transport.size() < bth_bytes || ip.length < overhead + transport_overhead(transport))
      return;
    result_.kind = Kind::roce;
    result_.wire_bytes = static_cast<std::uint32_t>(
        ethernet::wire_bytes(ethernet::header + vlan_tags_ * ethernet::vlan_tag + ip.length));

    Packet& packet = result_.packet;
    result_.headers_truncated = !read_transport(packet, transport, ip.length - overhead);
    packet.traffic_class = ip.traffic_class | (outer_ecn_marked_ ? ecn::congested : 0);
    const Octets payload = skip_bytes(transport, bth_bytes + info(packet.opcode).extension_bytes);
    result_.payload = payload.first(std::min<std::size_t>(payload.size(), packet.payload_bytes));
    if (packet.opcode == opcode_flush || packet.opcode == opcode_atomic_write) {
      using enum Dissection::Placement;
      result_.placement = packet.opcode == opcode_flush ? flush : atomic_write;
      packet.opcode = Opcode::read_request;
      packet.payload_bytes = 0;
    }
    if (!ip.icrc_is_checkable || ip.bytes.size() < ip.length) return;
    const PacketView view{ip.bytes.first(ip.length - icrc_bytes), transport, ip.version};
    result_.icrc = view.icrc_ok() ? Dissection::Icrc::ok : Dissection::Icrc::bad;
  }

  static constexpr unsigned max_tunnels = 4;

  Dissection& result_;
  std::size_t vlan_tags_ = 0;
  unsigned tunnel_depth_ = 0;
  /// Whether a tunnel's outer IP header is CE-marked.
  bool outer_ecn_marked_ = false;
};

}  // namespace

Dissection dissect(const CapturedFrame& frame) {
  Dissection result;
  Dissector(result).link(frame);
  return result;
}

}  // namespace rocelab
