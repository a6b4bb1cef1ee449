#include "workflows/analysis/flow_direction.hpp"

#include <bit>
#include <cstring>

#include "common/error.hpp"

namespace rocelab::analysis {

Transfer& FlowDirection::answered_transfer() {
  if (opposite != nullptr) return opposite->transfer;
  if (!unpaired)
    unpaired = std::make_unique<Transfer>(destination_host->evidence, source_host->evidence);
  return *unpaired;
}

DirectionTable::Key::Key(Octets source, Octets destination, Qpn number) : qp(number_of(number)) {
  if (source.size() == 4) {
    std::array<std::uint32_t, 2> words{};
    std::memcpy(words.data(), source.data(), 4);
    std::memcpy(&words[1], destination.data(), 4);
    addresses[0] = std::uint64_t{words[0]} << 32 | words[1];
    qp |= Psn::modulus;  // bit 24, above the QP number, marks an IPv4 key
  } else {
    std::memcpy(addresses.data(), source.data(), 16);
    std::memcpy(&addresses[2], destination.data(), 16);
  }
}

bool DirectionTable::Key::operator==(const Key& other) const {
  return qp == other.qp && addresses[0] == other.addresses[0] &&
         addresses[1] == other.addresses[1] && addresses[2] == other.addresses[2] &&
         addresses[3] == other.addresses[3];
}

std::size_t DirectionTable::Hash::operator()(const Key& key) const {
  const auto& [a, b, c, d] = key.addresses;
  const std::uint64_t sum = key.qp + a * 0x9e37'79b9'7f4a'7c15 + b * 0xbf58'476d'1ce4'e5b9 +
                            std::rotl(c, 17) + d * 0x94d0'49bb'1331'11eb;
  return (sum ^ sum >> 32) * 0x9e37'79b9'7f4a'7c15;
}

FlowDirection& DirectionTable::find(Octets source, Octets destination, Qpn qp) {
  if (2 * all_.size() > cache_.size()) cache_.assign(4 * cache_.size(), {});
  const Key key(source, destination, qp);
  auto& [cached_key, dir] = cache_slot(key);
  if (dir == nullptr || cached_key != key)
    std::tie(cached_key, dir) = std::pair{key, &look_up(source, destination, qp)};
  return *dir;
}

FlowDirection& DirectionTable::look_up(Octets source, Octets destination, Qpn qp) {
  const Key key(source, destination, qp);
  if (const auto known = current_.find(key); known != current_.end()) return *known->second;
  const IpAddress from(source);
  const IpAddress to(destination);
  // An IPv4-mapped IPv6 address denotes the same host as the plain IPv4 address.
  if (source.size() > 4 && from.version() == IpVersion::v4 && to.version() == IpVersion::v4)
    return look_up(from.octets(), to.octets(), qp);
  if (all_.size() == max_size) {
    throw InputError(
        "holds more than the limit of {} connections; keep the hosts or the time that matter, with "
        "tcpdump -r or editcap",
        max_size / 2);
  }
  FlowDirection& dir = all_.emplace_back(FlowDirection{from, to, qp, &hosts_[from], &hosts_[to]});
  current_.emplace(key, &dir);
  return dir;
}

DirectionTable::Key DirectionTable::key_of(const IpAddress& source, const IpAddress& destination,
                                           Qpn qp) {
  return source.version() == destination.version() ? Key(source.octets(), destination.octets(), qp)
                                                   : Key(source.gid(), destination.gid(), qp);
}

FlowDirection& DirectionTable::renew(FlowDirection& dir) {
  for (FlowDirection* const old : {&dir, dir.opposite}) {
    if (old == nullptr) continue;
    const Key key = key_of(old->source, old->destination, old->qp);
    current_.erase(key);
    // A handshake looks up an IPv4 direction by its GIDs.
    for (const Key& cached : {key, Key(old->source.gid(), old->destination.gid(), old->qp)})
      cache_slot(cached).second = nullptr;
    withdraw_from_pairing(*old);
  }
  return find(dir.source.gid(), dir.destination.gid(), dir.qp);
}

void DirectionTable::join(FlowDirection& one, FlowDirection& other, Pairing method) {
  // Link each direction to the other, and keep the findings that its ACKs gave while unpaired.
  for (const auto& [dir, opposite] : {std::pair{&one, &other}, {&other, &one}}) {
    withdraw_from_pairing(*dir);
    dir->opposite = opposite;
    dir->pairing = method;
    if (dir->unpaired) {
      std::ranges::move(dir->unpaired->findings().all(),
                        std::back_inserter(opposite->transfer.findings().all()));
    }
    dir->unpaired.reset();
  }
}

void DirectionTable::pair(const End& one, const End& other, Pairing method,
                          std::uint64_t handshake) {
  const auto direction_to = [&](const End& to, const End& from) -> FlowDirection& {
    FlowDirection& dir = find(from.address.gid(), to.address.gid(), to.qp.value_or(Qpn{}));
    const bool stale = dir.handshake.value_or(handshake) != handshake ||
                       (dir.opposite != nullptr && dir.opposite->qp != from.qp);
    return stale ? renew(dir) : dir;
  };
  // Renewing a direction also retires its opposite, so take references only after both have had the
  // chance to be renewed.
  direction_to(one, other);
  FlowDirection& forward = direction_to(other, one);
  FlowDirection& back = direction_to(one, other);
  forward.handshake = back.handshake = handshake;
  join(forward, back, method);
}

}  // namespace rocelab::analysis
