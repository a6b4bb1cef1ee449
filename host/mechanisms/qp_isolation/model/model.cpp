#include <algorithm>
#include <map>

#include "mechanisms/models.hpp"
#include "mechanisms/qp_isolation/traits.hpp"

namespace rocelab {
namespace {

/// Returns a rate limit for each QP of a sender that is not work-conserving. Each priority that has
/// a QP gets an equal share of the line rate, even if other priorities leave theirs unused. Within
/// a priority, the share is divided with max-min fairness.
std::vector<Rate> class_shares(std::span<const Demand> demands, Rate line_rate) {
  std::map<Priority, std::vector<std::size_t>> classes;
  for (std::size_t index = 0; index < demands.size(); ++index)
    classes[demands[index].priority].push_back(index);
  std::vector<Rate> limits(demands.size(), line_rate);
  if (classes.size() < 2) return limits;

  for (auto& [priority, members] : classes) {
    std::ranges::stable_sort(members, {}, [&](std::size_t index) { return demands[index].rate; });
    std::uint64_t spare_bps = line_rate.bits_per_second / classes.size();
    std::size_t qps_left = members.size();
    for (const std::size_t index : members) {
      limits[index] = {spare_bps / qps_left--};
      spare_bps -= std::min(limits[index], demands[index].rate).bits_per_second;
    }
  }
  return limits;
}

}  // namespace

void qp_isolation_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  if (!personality.at<Flag>(trait::sender_work_conserving).set) nic.share_line = class_shares;

  const auto stall = personality.at<Duration>(trait::sender_loss_stall);
  if (stall == Duration::zero()) return;
  // The documented fault begins when this many QPs recover at once.
  constexpr std::size_t threshold = 12;
  nic.stall_for_recovery = [stall](std::size_t recovering) {
    return recovering == threshold ? std::optional(stall) : std::nullopt;
  };
}

}  // namespace rocelab
