#include "fabric/planning/hot_link.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/error.hpp"

namespace rocelab::fabric {
namespace {

/// Merges flows whose size, duration and start agree within about the relative `tolerance`. A
/// tolerance of 1 or more also merges flows of different jobs.
std::vector<FlowGroup> group_flows(const SimulationResult& result, double tolerance) {
  const Nanoseconds earliest = std::ranges::min(result.watched_flows, {}, &LinkFlow::start).start;
  struct Sums {
    std::uint32_t job = 0;
    double flows = 0;
    double bytes = 0;
    double bits_per_second = 0;
    Nanoseconds start{};
  };
  // The key is the flow's start (as a fraction of the makespan), its job, and the logarithms of its
  // size and duration. All but the job are counted in whole steps of `tolerance`.
  std::map<std::array<long, 4>, Sums> buckets;
  for (const auto& [job, bytes, start, duration] : result.watched_flows) {
    Sums& sums = buckets[{std::lround((start - earliest) / result.makespan / tolerance),
                          tolerance < 1 ? job : 0, std::lround(std::log(bytes) / tolerance),
                          std::lround(std::log(duration.count()) / tolerance)}];
    sums = {job, sums.flows + 1, sums.bytes + bytes,
            sums.bits_per_second + 8e9 * bytes / duration.count(), sums.start + start - earliest};
  }
  std::vector<FlowGroup> groups;
  groups.reserve(buckets.size());
  for (const auto& [key, sums] : buckets) {
    groups.push_back({result.jobs[sums.job].name,
                      static_cast<std::uint64_t>(sums.flows),
                      {static_cast<std::uint64_t>(std::llround(sums.bytes / sums.flows))},
                      sums.bits_per_second / sums.flows,
                      sums.start / sums.flows});
  }
  return groups;
}

}  // namespace

ExportedScenario export_link(const Topology& topology, const Demand& demand,
                             SimulationOptions options, Link link, Rate tester_rate) {
  options.simulation.watched_link = link;
  SimulationResult result = simulate_demand(topology, demand, options);
  std::erase_if(result.watched_flows, [](const LinkFlow& flow) {
    return flow.bytes < 1 || std::isinf(flow.duration.count());
  });
  if (result.watched_flows.empty())
    throw InputError("no flow crosses {}; choose another link", topology.name_of(link));
  // Double the tolerance until the groups fit in one scenario.
  std::vector<FlowGroup> groups;
  for (int coarseness = 0; groups.empty() || groups.size() > ExportedScenario::max_groups;
       ++coarseness)
    groups = group_flows(result, std::ldexp(1e-4, coarseness));
  return scenario_of(
      groups, fmt::format("The traffic on {} of {}", topology.name_of(link), topology.name()),
      tester_rate);
}

}  // namespace rocelab::fabric
