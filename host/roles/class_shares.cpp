#include "roles/class_shares.hpp"

#include <algorithm>
#include <map>

namespace rocelab {

std::vector<Rate> class_shares(std::span<const Demand> demands, Rate line_rate) {
  std::map<Priority, std::vector<std::size_t>> classes;
  for (std::size_t index = 0; index < demands.size(); ++index)
    classes[demands[index].priority].push_back(index);
  std::vector<Rate> limits(demands.size(), line_rate);
  if (classes.size() < 2) return limits;

  for (auto& [priority, members] : classes) {
    std::ranges::stable_sort(members, {}, [&](std::size_t index) { return demands[index].rate; });
    std::uint64_t left = line_rate.bits_per_second / classes.size();
    std::size_t sharers = members.size();
    for (const std::size_t index : members) {
      limits[index] = {left / sharers--};
      left -= std::min(limits[index], demands[index].rate).bits_per_second;
    }
  }
  return limits;
}

}  // namespace rocelab
