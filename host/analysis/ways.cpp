#include "analysis/ways.hpp"

#include <bit>
#include <cstring>

#include "base/error.hpp"

namespace rocelab::analysis {

Transfer& Way::answered() {
  if (opposite != nullptr) return opposite->asked;
  if (!orphan) orphan = std::make_unique<Transfer>(destination_host->clues, source_host->clues);
  return *orphan;
}

Ways::Key::Key(Octets source, Octets destination, Qpn number) : qp(number_of(number)) {
  if (source.size() == 4) {
    std::array<std::uint32_t, 2> words{};
    std::memcpy(words.data(), source.data(), 4);
    std::memcpy(&words[1], destination.data(), 4);
    addresses[0] = std::uint64_t{words[0]} << 32 | words[1];
    qp |= Psn::modulus;
  } else {
    std::memcpy(addresses.data(), source.data(), 16);
    std::memcpy(&addresses[2], destination.data(), 16);
  }
}

bool Ways::Key::operator==(const Key& other) const {
  return qp == other.qp && addresses[0] == other.addresses[0] &&
         addresses[1] == other.addresses[1] && addresses[2] == other.addresses[2] &&
         addresses[3] == other.addresses[3];
}

std::size_t Ways::Hash::operator()(const Key& key) const {
  const auto& [a, b, c, d] = key.addresses;
  const std::uint64_t sum = key.qp + a * 0x9e37'79b9'7f4a'7c15 + b * 0xbf58'476d'1ce4'e5b9 +
                            std::rotl(c, 17) + d * 0x94d0'49bb'1331'11eb;
  return (sum ^ sum >> 32) * 0x9e37'79b9'7f4a'7c15;
}

Way& Ways::find(Octets source, Octets destination, Qpn qp) {
  const Key key(source, destination, qp);
  auto& [known, way] = recent_[Hash()(key) >> 52];
  if (way == nullptr || known != key)
    std::tie(known, way) = std::pair{key, &look_up(source, destination, qp)};
  return *way;
}

Way& Ways::look_up(Octets source, Octets destination, Qpn qp) {
  const Key key(source, destination, qp);
  if (const auto known = current_.find(key); known != current_.end()) return *known->second;
  const IpAddress from(source);
  const IpAddress to(destination);
  // IPv4 addresses that are mapped into an IPv6 header are those same hosts.
  if (source.size() > 4 && from.version() == IpVersion::v4 && to.version() == IpVersion::v4)
    return look_up(from.octets(), to.octets(), qp);
  if (all_.size() == most) {
    throw InputError(
        "holds more than the limit of {} connections; keep the hosts or the time that matter, with "
        "tcpdump -r or editcap",
        most / 2);
  }
  Way& way = all_.emplace_back(from, to, qp, hosts_[from], hosts_[to]);
  current_.emplace(key, &way);
  unpaired_[{from, to}].push_back(&way);
  return way;
}

Way& Ways::renew(Way& way) {
  for (auto& [key, recent] : recent_) recent = nullptr;
  for (Way* const old : {&way, way.opposite}) {
    if (old == nullptr) continue;
    current_.erase(old->source.version() == old->destination.version()
                       ? Key(old->source.octets(), old->destination.octets(), old->qp)
                       : Key(old->source.gid(), old->destination.gid(), old->qp));
    std::erase(unpaired_[{old->source, old->destination}], old);
  }
  return find(way.source.gid(), way.destination.gid(), way.qp);
}

void Ways::join(Way& one, Way& other, Pairing by) {
  for (const auto& [way, opposite] : {std::pair{&one, &other}, {&other, &one}}) {
    way->opposite = opposite;
    way->pairing = by;
    if (way->orphan) {
      std::ranges::move(way->orphan->findings().all(),
                        std::back_inserter(opposite->asked.findings().all()));
    }
    way->orphan.reset();
  }
}

void Ways::pair(const End& one, const End& other, Pairing by, std::uint64_t exchange) {
  const auto way_to = [&](const End& to, const End& from) -> Way& {
    Way& way = find(from.address.gid(), to.address.gid(), to.qp.value_or(Qpn{}));
    const bool stale = way.exchange.value_or(exchange) != exchange ||
                       (way.opposite != nullptr && way.opposite->qp != from.qp);
    return stale ? renew(way) : way;
  };
  way_to(one, other);
  Way& forth = way_to(other, one);
  Way& back = way_to(one, other);
  forth.exchange = back.exchange = exchange;
  join(forth, back, by);
}

void Ways::pair(Way& way, const Packet& answer) {
  // The requests of a way that stays unpaired are not in the capture, so the search tapers off.
  const bool is_nak = answer.kind() == PacketKind::nak;
  ++way.tries_to_pair;
  if (way.tries_to_pair > 256 && !std::has_single_bit(way.tries_to_pair)) return;
  std::vector<Way*>& candidates = unpaired_[{way.destination, way.source}];
  std::erase_if(candidates, [](const Way* one) { return one->opposite != nullptr; });

  // Where QPs share their PSNs, the same UDP port both ways is a hint, and after that the order in
  // which requests are answered.
  using Rank = std::tuple<bool, bool, bool, std::uint64_t>;
  std::optional<Rank> best;
  Way* chosen = nullptr;
  std::size_t count = 0;
  for (Way* const candidate : candidates) {
    const Position distance = candidate->asked.distance_to(answer.psn);
    const bool same_port = candidate->udp_port == way.udp_port;
    if (distance > (is_nak || same_port ? 64 : 0) || candidate->service != Service::rc) continue;
    const Passings& requests = candidate->asked.requests();
    const Passing* const exact = requests.find(answer.psn);
    const Passing* const request = is_nak ? requests.after(answer.psn) : exact;
    const Rank rank{!same_port, is_nak ? exact != nullptr : distance > 0,
                    request == nullptr || (!is_nak && !request->awaits_answer),
                    request != nullptr ? request->moment.frame : 0};
    ++count;
    if (best && *best <= rank) continue;
    best = rank;
    chosen = candidate;
  }
  if (chosen == nullptr) return;
  join(way, *chosen,
       count == 1 || chosen->udp_port == way.udp_port ? Pairing::psn : Pairing::guess);
}

}  // namespace rocelab::analysis
