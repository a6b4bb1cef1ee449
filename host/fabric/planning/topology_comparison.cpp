#include "fabric/planning/topology_comparison.hpp"

#include <algorithm>
#include <cmath>

#include "common/parallel.hpp"
#include "fabric/planning/job_times.hpp"
#include "fabric/ston/planner.hpp"

namespace rocelab::fabric {
namespace {

/// GPU 0's first link that leads out of its server.
Link first_port(const Topology& topology) {
  const std::span<const Link> out_links = topology.out_links(/*node=*/0);
  const auto found =
      std::ranges::find_if(out_links, [&](Link link) { return !topology.is_in_server(link); });
  if (found == out_links.end())
    throw InputError("{} has no fabric outside its server; compare another", topology.name());
  return *found;
}

/// Scales all fabric cables by one factor, so that the mean GPU has `gpu_rate` into the fabric.
Topology scaled(const Topology& topology, Rate gpu_rate) {
  double total_capacity = 0;
  for (Link link = 0; link < topology.links(); ++link) {
    if (topology.start_of(link) < topology.gpus() && !topology.is_in_server(link))
      total_capacity += topology.capacity_of(link);
  }
  // The factor is new_bps / old_bps: the rates of GPU 0's first port after and before scaling.
  const std::uint64_t old_bps = topology.spec_of(first_port(topology)).rate.bits_per_second;
  const auto new_bps =
      std::max(1LL, std::llround(static_cast<double>(old_bps) * bytes_per_ns(gpu_rate) *
                                 topology.gpus() / total_capacity));
  const auto scale = [&](Rate& rate) {
    rate = {std::max<std::uint64_t>(
        1, static_cast<std::uint64_t>(Int128{rate.bits_per_second} * new_bps / old_bps))};
  };
  Blueprint blueprint = topology.blueprint();
  for (std::uint32_t cable = 0; cable < blueprint.cables.size(); ++cable) {
    if (!topology.is_in_server(2 * cable)) scale(blueprint.cables[cable].spec.rate);
  }
  if (blueprint.bisection_bound) scale(*blueprint.bisection_bound);
  return Topology(std::move(blueprint));
}

ComparedTopology evaluate(const std::string& text, const Topology& topology,
                          std::span<const TrainingJob> jobs, const ComparisonOptions& options) {
  const LinkSpec& port = topology.spec_of(first_port(topology));
  ComparedTopology entry{
      .name = topology.name(), .port_rate = port.rate, .bill = bill_for(topology, options.prices)};
  if (const std::optional<Hardware> hardware = ston_hardware_of(text)) {
    if (options.topology.server_gpus > 1)
      throw InputError("{}: STON does not model servers; remove it, or --server-gpus", text);
    Cluster cluster = new_cluster(*hardware, options.ston);
    entry.communication = at_place(
        text, [&] { return communication_times(cluster, port, jobs, options.routing.seed); });
  } else {
    Routing routing(topology, options.routing);
    entry.communication = communication_times(routing, jobs, options.routing.seed);
  }
  entry.description = describe(topology);
  return entry;
}

}  // namespace

TopologyComparison evaluate_topologies(
    const Words& topologies, const ComparisonOptions& options,
    const std::function<std::vector<TrainingJob>(std::uint32_t)>& jobs_for) {
  std::vector<Topology> fabrics;
  fabrics.reserve(topologies.size());
  for (const std::string& text : topologies)
    fabrics.push_back(scaled(open_topology(text, options.topology), options.gpu_rate));
  const Topology& smallest = *std::ranges::min_element(fabrics, {}, &Topology::gpus);
  TopologyComparison comparison{jobs_for(smallest.gpus()),
                                std::vector<ComparedTopology>(fabrics.size())};
  check_enough_gpus(comparison.jobs, smallest.gpus(), smallest.name());
  for (const TrainingJob& job : comparison.jobs) {
    if (std::ranges::any_of(job.collectives, has_random_arrivals, &Collective::pattern))
      throw InputError(
          "job {} has random arrivals, so it has no iteration time; use fabric simulate", job.name);
  }
  in_parallel(fabrics.size(), [&](std::size_t index) {
    comparison.topologies[index] =
        evaluate(topologies[index], fabrics[index], comparison.jobs, options);
  });
  return comparison;
}

}  // namespace rocelab::fabric
