#include "fabric/ston/wiring.hpp"

#include <algorithm>
#include <numeric>

namespace rocelab::fabric {

void Wiring::cut(Supernode supernode, Ocs ocs) {
  if (const Supernode other = peer(supernode, ocs); other != no_peer)
    peers_[port(supernode, ocs)] = peers_[port(other, ocs)] = no_peer;
}

void Wiring::join(Supernode one, Supernode other, Ocs ocs) {
  cut(one, ocs);
  cut(other, ocs);
  peers_[port(one, ocs)] = other;
  peers_[port(other, ocs)] = one;
}

void Wiring::pair_idle_ports(Ocs ocs, const Hardware& hardware) {
  Supernode unpaired = no_peer;
  for (Supernode supernode = 0; supernode < supernodes(); ++supernode) {
    if (peer(supernode, ocs) != no_peer || !hardware.works(supernode, ocs)) continue;
    if (unpaired != no_peer) join(unpaired, supernode, ocs);
    unpaired = unpaired == no_peer ? supernode : no_peer;
  }
}

std::vector<std::uint32_t> Wiring::distances_from(Supernode supernode) const {
  std::vector<std::uint32_t> distances(supernodes(), unreachable);
  distances[supernode] = 0;
  std::vector<Supernode> reached{supernode};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (Ocs ocs = 0; ocs < ports_; ++ocs) {
      const Supernode other = peer(reached[next], ocs);
      if (other == no_peer || distances[other] != unreachable) continue;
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

SupernodePairs tournament_round(std::span<const Supernode> members, Ocs round) {
  if (members.size() < 2) return {};
  // The circle method: a round pairs the members whose indices have a given sum, modulo an odd
  // number. The member that would meet itself meets the last member instead, or sits out if the
  // count is odd.
  const std::size_t modulus = members.size() - 1 + members.size() % 2;
  // Find this round's sum by replaying the rounds of its tournament, which has `modulus` of them.
  // Round n takes the nth triangular number, or the next sum that is still unused.
  std::vector<bool> is_sum_used(modulus);
  std::size_t sum = 0;
  for (std::size_t earlier = round / modulus * modulus; earlier <= round; ++earlier) {
    for (sum = earlier * (earlier + 1) / 2 % modulus; is_sum_used[sum];) sum = (sum + 1) % modulus;
    is_sum_used[sum] = true;
  }
  SupernodePairs pairs;
  for (std::size_t one = 0; one < modulus; ++one) {
    const std::size_t other = (sum + modulus - one) % modulus;
    if (one < other) pairs.emplace_back(members[one], members[other]);
    if (one == other && modulus < members.size()) pairs.emplace_back(members[one], members.back());
  }
  return pairs;
}

Wiring initial_wiring(const Hardware& hardware) {
  Wiring wiring(hardware);
  std::vector<Supernode> all(hardware.supernodes());
  std::iota(all.begin(), all.end(), 0);
  for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs) {
    for (const auto& [one, other] : tournament_round(all, ocs)) wiring.join(one, other, ocs);
  }
  return wiring;
}

}  // namespace rocelab::fabric
