#include "fabric/ston/wiring.hpp"

#include <algorithm>
#include <numeric>

namespace rocelab::fabric {

void Wiring::cut(Supernode supernode, Ocs ocs) {
  if (const Supernode other = peer(supernode, ocs); other != loose)
    peers_[port(supernode, ocs)] = peers_[port(other, ocs)] = loose;
}

void Wiring::join(Supernode one, Supernode other, Ocs ocs) {
  cut(one, ocs);
  cut(other, ocs);
  peers_[port(one, ocs)] = other;
  peers_[port(other, ocs)] = one;
}

void Wiring::pair_loose_ports(Ocs ocs, const Hardware& hardware) {
  Supernode waiting = loose;
  for (Supernode supernode = 0; supernode < supernodes(); ++supernode) {
    if (peer(supernode, ocs) != loose || !hardware.works(supernode, ocs)) continue;
    if (waiting != loose) join(waiting, supernode, ocs);
    waiting = waiting == loose ? supernode : loose;
  }
}

std::vector<std::uint32_t> Wiring::distances_from(Supernode supernode) const {
  std::vector<std::uint32_t> distances(supernodes(), unreachable);
  distances[supernode] = 0;
  std::vector<Supernode> reached{supernode};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (Ocs ocs = 0; ocs < ports_; ++ocs) {
      const Supernode other = peer(reached[next], ocs);
      if (other == loose || distances[other] != unreachable) continue;
      distances[other] = distances[reached[next]] + 1;
      reached.push_back(other);
    }
  }
  return distances;
}

bool Wiring::connects(std::span<const Supernode> supernodes) const {
  if (supernodes.size() < 2) return true;
  const std::vector<std::uint32_t> distances = distances_from(supernodes.front());
  return std::ranges::none_of(supernodes,
                              [&](Supernode one) { return distances[one] == unreachable; });
}

Pairs tournament_round(std::span<const Supernode> members, Ocs round) {
  if (members.size() < 2) return {};
  const std::size_t modulus = members.size() - 1 + members.size() % 2;
  std::vector<bool> taken(modulus);
  std::size_t sum = 0;
  for (std::size_t earlier = round / modulus * modulus; earlier <= round; ++earlier) {
    for (sum = earlier * (earlier + 1) / 2 % modulus; taken[sum];) sum = (sum + 1) % modulus;
    taken[sum] = true;
  }
  Pairs pairs;
  for (std::size_t one = 0; one < modulus; ++one) {
    const std::size_t other = (sum + modulus - one) % modulus;
    if (one < other) pairs.emplace_back(members[one], members[other]);
    if (one == other && modulus < members.size()) pairs.emplace_back(members[one], members.back());
  }
  return pairs;
}

Wiring first_wiring(const Hardware& hardware) {
  Wiring wiring(hardware);
  std::vector<Supernode> all(hardware.supernodes());
  std::iota(all.begin(), all.end(), 0);
  for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs) {
    for (const auto& [one, other] : tournament_round(all, ocs)) wiring.join(one, other, ocs);
  }
  return wiring;
}

}  // namespace rocelab::fabric
