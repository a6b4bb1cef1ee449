#include "capture/dissect.hpp"

#include "wire/ethernet.hpp"
#include "wire/frame.hpp"
#include "wire/transport.hpp"

namespace rocelab {
namespace {

using Kind = Dissection::Kind;

constexpr std::uint16_t type_service_vlan = 0x88a8;
constexpr std::uint16_t type_old_service_vlan = 0x9100;
constexpr std::uint16_t type_roce_v1 = 0x8915;
constexpr std::uint16_t type_bridged = 0x6558;
constexpr std::uint16_t type_erspan = 0x88be;
constexpr std::uint16_t type_erspan_3 = 0x22eb;
constexpr std::uint16_t vxlan_port = 4789;
/// Linux's default, from before IANA gave it one.
constexpr std::uint16_t old_vxlan_port = 8472;
constexpr std::uint16_t hardware_infiniband = 32;
constexpr std::uint8_t protocol_tcp = 6;
constexpr std::uint8_t protocol_udp = 17;
constexpr std::uint8_t protocol_gre = 47;
constexpr std::size_t udp_bytes = 8;
constexpr std::size_t icrc_bytes = 4;

std::uint32_t long_at(Octets bytes, std::size_t at) {
  return std::uint32_t{word_at(bytes, at)} << 16 | word_at(bytes, at + 2);
}

Octets past(Octets bytes, std::size_t count) {
  return bytes.subspan(std::min(count, bytes.size()));
}

/// An IP packet, as far as it was captured.
struct Datagram {
  Octets bytes;
  /// As its header states.
  std::size_t length = 0;
  std::size_t header = 0;
  IpVersion version = IpVersion::v4;
  std::uint8_t traffic_class = 0;
  /// It is no fragment, and has no options, so that its ICRC is as RoCEv2 defines it.
  bool plain = true;

  /// What follows its length is padding, an FCS or a mirror's trailer.
  Octets body() const { return past(bytes.first(std::min(length, bytes.size())), header); }
};

/// Each layer has a function, which returns as soon as it lacks a byte that it needs.
class Dissector {
 public:
  explicit Dissector(Dissection& found) : found_(found) {}

  void link(const CapturedFrame& frame) {
    const Octets bytes = frame.bytes;
    passes(frame.origin);
    switch (frame.link) {
      case LinkType::ethernet: ethernet(bytes); break;
      case LinkType::raw_ip:
      case LinkType::ipv4:
      case LinkType::ipv6: bare_ip(bytes); break;
      case LinkType::linux_cooked:
        if (bytes.size() >= 16)
          cooked(word_at(bytes, 2), bytes[1], word_at(bytes, 14), past(bytes, 16));
        break;
      case LinkType::linux_cooked_2:
        if (bytes.size() < 20) break;
        passes(long_at(bytes, 4));
        cooked(word_at(bytes, 8), bytes[10], word_at(bytes, 0), past(bytes, 20));
        break;
      case LinkType::erf: erf(bytes); break;
      case LinkType::infiniband: found_.kind = Kind::infiniband; break;
      default: found_.kind = Kind::unknown_link;
    }
  }

 private:
  void passes(std::uint64_t place) { found_.vantage = (found_.vantage + place) * 0x9e37'79b9'7f4b; }

  void cooked(std::uint16_t hardware, std::uint8_t direction, std::uint16_t type, Octets bytes) {
    passes(direction);
    if (hardware == hardware_infiniband)
      found_.kind = Kind::infiniband;
    else
      typed(type, bytes);
  }

  void erf(Octets bytes) {
    constexpr std::uint8_t continued = 0x80;
    if (bytes.size() < 16) return;
    const unsigned type = bytes[8] & ~continued;
    bool more = (bytes[8] & continued) != 0;
    passes(bytes[9] & 3);
    for (bytes = past(bytes, 16); more && !bytes.empty(); bytes = past(bytes, 8))
      more = (bytes[0] & continued) != 0;
    if (type == 21 || type == 25) {
      found_.kind = Kind::infiniband;
    } else if (type == 2 || type == 11 || type == 16 || type == 20) {
      // The format has two bytes of padding here, which ibdump leaves out.
      const Dissection blank = found_;
      ethernet(past(bytes, 2));
      if (found_.kind != Kind::other) return;
      found_ = blank;
      ethernet(bytes);
    } else {
      found_.kind = Kind::unknown_link;
    }
  }

  void ethernet(Octets bytes) {
    if (bytes.size() < ethernet::header) return;
    found_.source_mac = Mac{std::uint64_t{word_at(bytes, 6)} << 32 | long_at(bytes, 8)};
    found_.vlan.reset();
    tags_ = 0;
    typed(word_at(bytes, 12), past(bytes, ethernet::header));
  }

  void typed(std::uint16_t type, Octets bytes) {
    for (;
         type == ethernet::type_vlan || type == type_service_vlan || type == type_old_service_vlan;
         ++tags_) {
      if (bytes.size() < ethernet::vlan_tag) return;
      passes(0x1000 + found_.vlan.emplace(word_at(bytes, 0) & 0xfff));
      type = word_at(bytes, 2);
      bytes = past(bytes, ethernet::vlan_tag);
    }
    if (type == ethernet::type_ipv4) {
      ipv4(bytes);
    } else if (type == ethernet::type_ipv6) {
      ipv6(bytes);
    } else if (type == type_roce_v1) {
      found_.kind = Kind::roce_v1;
    } else if (const auto pause =
                   type == ethernet::type_mac_control ? parse_mac_control(bytes) : std::nullopt) {
      found_.kind = Kind::pause;
      found_.pause = *pause;
    }
  }

  void bare_ip(Octets bytes) {
    if (!bytes.empty()) bytes[0] >> 4 == 6 ? ipv6(bytes) : ipv4(bytes);
  }

  void ipv4(Octets bytes) {
    constexpr std::size_t least = 20;
    constexpr std::uint16_t more_fragments = 0x2000;
    if (bytes.size() < least || bytes[0] >> 4 != 4) return;
    const std::size_t header = std::size_t{4} * (bytes[0] & 0xf);
    const std::uint16_t fragment = word_at(bytes, 6);
    if (header < least || fragment % more_fragments != 0) return;
    found_.source = bytes.subspan(12, 4);
    found_.destination = bytes.subspan(16, 4);
    found_.ip_id = word_at(bytes, 4);
    passes(bytes[8]);
    transport(bytes[9], {bytes, word_at(bytes, 2), header, IpVersion::v4, bytes[1],
                         header == least && (fragment & more_fragments) == 0});
  }

  void ipv6(Octets bytes) {
    constexpr std::size_t least = 40;
    if (bytes.size() < least || bytes[0] >> 4 != 6) return;
    std::size_t header = least;
    std::uint8_t next = bytes[6];
    // Hop-by-hop options, routing, and destination options.
    while ((next == 0 || next == 43 || next == 60) && header + 2 <= bytes.size()) {
      next = bytes[header];
      header += std::size_t{8} * (bytes[header + 1] + 1);
    }
    found_.source = bytes.subspan(8, 16);
    found_.destination = bytes.subspan(24, 16);
    found_.ip_id = 0;
    passes(bytes[7]);
    transport(next, {bytes, least + word_at(bytes, 4), header, IpVersion::v6,
                     static_cast<std::uint8_t>(word_at(bytes, 0) >> 4), header == least});
  }

  void transport(std::uint8_t protocol, const Datagram& ip) {
    const Octets body = ip.body();
    if (body.size() < 4) return;
    found_.source_port = word_at(body, 0);
    const std::uint16_t port = found_.destination_port = word_at(body, 2);
    if (protocol == protocol_udp && port == roce_udp_port) {
      roce(ip);
    } else if (protocol == protocol_tcp && body.size() >= 20) {
      found_.kind = Kind::tcp;
      found_.payload = past(body, std::size_t{4} * (body[12] >> 4));
    } else if (++tunnels_ > most_tunnels) {
      return;
    } else if (protocol == protocol_gre) {
      gre(body);
    } else if (protocol == protocol_udp && (port == vxlan_port || port == old_vxlan_port)) {
      marked_outside_ = marked_outside_ || Packet{.traffic_class = ip.traffic_class}.is_marked();
      ethernet(past(body, udp_bytes + 8));
    }
  }

  void gre(Octets bytes) {
    const std::uint16_t flags = word_at(bytes, 0);
    const std::uint16_t type = word_at(bytes, 2);
    const auto room_for = [&](unsigned flag) -> std::size_t { return (flags & flag) != 0 ? 4 : 0; };
    const std::size_t number_at = 4 + room_for(0x8000) + room_for(0x2000);
    const bool numbered = room_for(0x1000) > 0;
    const Octets inner = past(bytes, number_at + room_for(0x1000));
    if (inner.size() < 12) return;

    std::size_t header = 0;
    if (type == type_erspan_3 || (type == type_erspan && numbered)) {
      header = type == type_erspan ? 8 : (inner[11] & 1) != 0 ? 20 : 12;
      passes(word_at(inner, 2) & 0x3ff);
      const std::uint64_t session = found_.vantage + big_endian(found_.source.last(4));
      if (numbered) found_.mirror = {session, long_at(bytes, number_at)};
      // This bit tells a frame on its way into the switch from the same on its way out.
      if (type == type_erspan_3) passes(inner[11] & 8);
    }
    constexpr unsigned holds_ip = 2;
    if (type == type_erspan_3 && (inner[10] >> 2 & 0x1f) == holds_ip) {
      bare_ip(past(inner, header));
    } else if (type == type_erspan || type == type_erspan_3 || type == type_bridged) {
      ethernet(past(inner, header));
    } else {
      typed(type, inner);
    }
  }

  void roce(const Datagram& ip) {
    const Octets transport = past(ip.body(), udp_bytes);
    const std::size_t overhead = ip.header + udp_bytes + icrc_bytes;
    found_.kind = Kind::unreadable_roce;
    if (transport.size() < bth_bytes || ip.length < overhead + transport_overhead(transport))
      return;
    found_.kind = Kind::roce;
    found_.wire_bytes = static_cast<std::uint32_t>(
        ethernet::wire_bytes(ethernet::header + tags_ * ethernet::vlan_tag + ip.length));

    Packet& packet = found_.packet;
    found_.headers_cut = !read_transport(packet, transport, ip.length - overhead);
    packet.traffic_class = ip.traffic_class | (marked_outside_ ? ecn::congested : 0);
    const Octets payload = past(transport, bth_bytes + info(packet.opcode).extension_bytes);
    found_.payload = payload.first(std::min<std::size_t>(payload.size(), packet.payload_bytes));
    if (!ip.plain || ip.bytes.size() < ip.length) return;
    const Envelope envelope{ip.bytes.first(ip.length - icrc_bytes), transport, ip.version};
    found_.icrc = envelope.icrc_ok() ? Dissection::Icrc::ok : Dissection::Icrc::bad;
  }

  static constexpr unsigned most_tunnels = 4;

  Dissection& found_;
  std::size_t tags_ = 0;
  unsigned tunnels_ = 0;
  bool marked_outside_ = false;
};

}  // namespace

Dissection dissect(const CapturedFrame& frame) {
  Dissection found;
  Dissector(found).link(frame);
  return found;
}

}  // namespace rocelab
