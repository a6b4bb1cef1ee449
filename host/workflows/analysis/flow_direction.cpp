#include "workflows/analysis/flow_direction.hpp"

#include <bit>
#include <cstring>

#include "common/error.hpp"

namespace rocelab::analysis {
namespace {

/// An answer may lie this far beyond the captured requests, if some of those are missing.
constexpr Position max_pairing_distance = 64;

}  // namespace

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

std::array<DirectionTable::Candidate, 2> DirectionTable::listings_of(FlowDirection& dir) {
  const auto [psn, frame] = dir.first_request.value_or(std::pair{Psn(), 0});
  const std::int32_t negated_psn = -static_cast<std::int32_t>(psn.value());
  return {{{dir.source_host, dir.destination_host, dir.udp_port, negated_psn, frame, &dir},
           {dir.source_host, dir.destination_host, any_port, negated_psn, frame, &dir}}};
}

void DirectionTable::offer_for_pairing(FlowDirection& dir, Psn psn, std::uint64_t frame) {
  dir.first_request = {psn, frame};
  for (const Candidate& listing : listings_of(dir)) candidates_.insert(listing);
}

void DirectionTable::withdraw_from_pairing(FlowDirection& dir) {
  if (!dir.first_request) return;
  for (const Candidate& listing : listings_of(dir)) candidates_.erase(listing);
  dir.first_request.reset();
}

std::vector<FlowDirection*> DirectionTable::candidates_near(const FlowDirection& dir,
                                                            std::int32_t udp_port, Psn psn) const {
  // Limiting the search keeps the time linear in the number of QPs.
  constexpr std::size_t max_each_way = 24;
  const auto from_psn = [&](std::int64_t first_psn) {
    return candidates_.lower_bound(
        {dir.destination_host, dir.source_host, udp_port, static_cast<std::int32_t>(-first_psn)});
  };
  const auto is_listed = [&](auto place) {
    return place != candidates_.end() && place->source == dir.destination_host &&
           place->destination == dir.source_host && place->udp_port == udp_port;
  };
  std::vector<FlowDirection*> found;
  found.reserve(2 * max_each_way);
  // Both searches go towards lower first PSNs, and wrap around.
  for (const Psn start : {psn, psn + max_pairing_distance}) {
    auto next = from_psn(start.value());
    for (std::size_t count = 0; count < max_each_way; ++count, ++next) {
      if (!is_listed(next)) next = from_psn(Psn::modulus);
      if (!is_listed(next) || std::ranges::count(found, next->dir) > 0) break;
      const std::int32_t past_first =
          psn.distance_from(Psn(static_cast<std::uint64_t>(-next->negated_psn)));
      if (std::abs(past_first) > max_unpaired_psns_ + max_pairing_distance) break;
      found.push_back(next->dir);
    }
  }
  return found;
}

void DirectionTable::pair(FlowDirection& dir, const Packet& answer, const Hindsight& hindsight) {
  const bool is_nak = answer.kind() == PacketKind::nak;
  // If many attempts fail, the requests are probably not in the capture, so back off exponentially.
  ++dir.pairing_attempts;
  if (dir.pairing_attempts > 256 && !std::has_single_bit(dir.pairing_attempts)) return;

  // Several QPs may use the same PSNs. Those with the same UDP source port come first. Among them,
  // prefer the best fit of the PSN, and then the oldest request. The lowest rank wins.
  using Rank = std::tuple<bool, bool, std::uint64_t>;
  std::optional<Rank> best_rank;
  FlowDirection* chosen = nullptr;
  // The candidates that have requested the PSN, and the number of those that come near it.
  std::vector<FlowDirection*> rivals;
  std::size_t near_psn = 0;
  for (const std::int32_t udp_port : {std::int32_t{dir.udp_port}, any_port}) {
    for (FlowDirection* const candidate : candidates_near(dir, udp_port, answer.psn)) {
      const Position distance = candidate->transfer.distance_to(answer.psn);
      if (distance > (is_nak || udp_port != any_port ? max_pairing_distance : 0)) continue;
      const PacketHistory& requests = candidate->transfer.requests();
      const Transmission* const exact = requests.find(answer.psn);
      const Transmission* const request = is_nak ? requests.after(answer.psn) : exact;
      // A NAK fits best if its PSN is missing from the requests, and any other answer if its PSN is
      // among them and that request asked for an answer.
      const Rank rank{is_nak ? exact != nullptr : distance > 0,
                      request == nullptr || (!is_nak && !request->expects_answer),
                      request != nullptr ? request->when.order : 0};
      if (distance == 0) rivals.push_back(candidate);
      near_psn += distance > 0 ? 1 : 0;
      if (best_rank && *best_rank <= rank) continue;
      best_rank = rank;
      chosen = candidate;
    }
    if (chosen != nullptr) break;
  }
  if (chosen == nullptr) return;

  // The last of several QPs that look alike is a guess too, though no other is left.
  const std::size_t as_good = rivals.size() + (rivals.empty() || is_nak ? near_psn : 0);
  bool is_certain = as_good == 1 && !chosen->had_rival;
  if (hindsight.answers_qp && (hindsight.pairing_is_certain || !is_certain)) {
    const auto hinted = current_.find(key_of(dir.destination, dir.source, *hindsight.answers_qp));
    const bool is_candidate = hinted != current_.end() && hinted->second->first_request;
    if (is_candidate && hinted->second->transfer.distance_to(answer.psn) <= max_pairing_distance) {
      is_certain = hindsight.pairing_is_certain;
      chosen = hinted->second;
    } else if (hindsight.pairing_is_certain && (hinted == current_.end() || is_candidate) &&
               dir.pairing_attempts < 16) {
      // The requests that this answer belongs to are still to come.
      return;
    }
  }
  for (FlowDirection* const rival : rivals) rival->had_rival = rival->had_rival || !is_certain;
  join(dir, *chosen, is_certain ? Pairing::psn : Pairing::guess);
}

}  // namespace rocelab::analysis
