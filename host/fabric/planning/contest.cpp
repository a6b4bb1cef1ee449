#include "fabric/planning/contest.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "fabric/planning/job_times.hpp"
#include "fabric/ston/as_topology.hpp"
#include "fabric/ston/planner.hpp"

namespace rocelab::fabric {
namespace {

Link first_port(const Topology& topology) {
  const std::span<const Link> exits = topology.exits(0);
  const auto found =
      std::ranges::find_if(exits, [&](Link link) { return !topology.is_in_server(link); });
  if (found == exits.end())
    throw InputError("{} has no fabric outside its server; compare another", topology.name());
  return *found;
}

Topology scaled(const Topology& topology, Rate gpu_rate) {
  double all_ports = 0;
  for (Link link = 0; link < topology.links(); ++link) {
    if (topology.start_of(link) < topology.gpus() && !topology.is_in_server(link))
      all_ports += bytes_per_ns(topology.terms_of(link).rate);
  }
  const std::uint64_t from = topology.terms_of(first_port(topology)).rate.bits_per_second;
  const auto to = std::max(1LL, std::llround(static_cast<double>(from) * bytes_per_ns(gpu_rate) *
                                             topology.gpus() / all_ports));
  const auto scale = [&](Rate& rate) {
    rate = {std::max<std::uint64_t>(
        1, static_cast<std::uint64_t>(Int128{rate.bits_per_second} * to / from))};
  };
  Blueprint blueprint = topology.blueprint();
  for (std::uint32_t cable = 0; cable < blueprint.cables.size(); ++cable) {
    if (!topology.is_in_server(2 * cable)) scale(blueprint.cables[cable].terms.rate);
  }
  if (blueprint.bisection_floor) scale(*blueprint.bisection_floor);
  return Topology(std::move(blueprint));
}

Contender enter(const std::string& text, const Topology& topology,
                std::span<const TrainingJob> jobs, const ContestTerms& terms) {
  const LinkTerms& port = topology.terms_of(first_port(topology));
  Contender contender{
      .name = topology.name(), .port_rate = port.rate, .bill = bill_for(topology, terms.prices)};
  if (const std::optional<Hardware> hardware = ston_hardware_of(text)) {
    if (terms.topology.server_gpus > 1)
      throw InputError(
          "{}: STON's routes know of no servers; leave it out, or leave out --server-gpus", text);
    Cluster cluster = new_cluster(*hardware, terms.ston);
    contender.communication = at_place(
        text, [&] { return communication_times(cluster, port, jobs, terms.routing.seed); });
  } else {
    Routing routing(topology, terms.routing);
    contender.communication = communication_times(routing, jobs, terms.routing.seed);
  }
  contender.description = describe(topology);
  return contender;
}

}  // namespace

Contest hold_contest(const Words& topologies, const ContestTerms& terms,
                     const std::function<std::vector<TrainingJob>(std::uint32_t)>& jobs_for) {
  std::vector<Topology> fabrics;
  fabrics.reserve(topologies.size());
  for (const std::string& text : topologies)
    fabrics.push_back(scaled(open_topology(text, terms.topology), terms.gpu_rate));
  const Topology& smallest = *std::ranges::min_element(fabrics, {}, &Topology::gpus);
  Contest contest{jobs_for(smallest.gpus()), std::vector<Contender>(fabrics.size())};
  check_room(contest.jobs, smallest.gpus(), smallest.name());
  for (const TrainingJob& job : contest.jobs) {
    if (std::ranges::any_of(job.collectives, is_arrivals, &Collective::pattern))
      throw InputError(
          "job {} has flows that come at random times, and so no iteration; use fabric simulate",
          job.name);
  }
  in_parallel(fabrics.size(), [&](std::size_t index) {
    contest.contenders[index] = enter(topologies[index], fabrics[index], contest.jobs, terms);
  });
  return contest;
}

}  // namespace rocelab::fabric
