#include "fabric/ston/export.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "fabric/ston/exchange.hpp"
#include "fabric/ston/sharing.hpp"

namespace rocelab::fabric {
namespace {

Link link_between(const Cluster& cluster, Gpu from, Gpu to) {
  const Hardware& hardware = cluster.hardware();
  const Supernode supernode = hardware.supernode_of(from);
  Words neighbours;
  const Link first =
      supernode * hardware.links_each() + from % hardware.gpus_each() * Torus::directions;
  for (Link link = first; link < first + Torus::directions; ++link) {
    if (hardware.end_of(link) == to) return link;
    neighbours.push_back(std::to_string(hardware.end_of(link)));
  }
  for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs) {
    const Supernode peer = cluster.wiring().peer(supernode, ocs);
    if (hardware.gpu_at(supernode, ocs) != from || peer == Wiring::loose) continue;
    if (hardware.gpu_at(peer, ocs) == to) return hardware.link_out(supernode, ocs);
    neighbours.push_back(std::to_string(hardware.gpu_at(peer, ocs)));
  }
  throw InputError("GPU {} has no link to GPU {}; it has one to {}", from, to, one_of(neighbours));
}

/// Flows of one job whose rates are within 2% of each other.
struct Band {
  std::uint64_t flows = 0;
  /// Of them all, as a share of a link.
  double rate = 0;
};

struct Passing {
  std::string id;
  Exchange exchange;
  /// Its flows that pass the spot.
  std::vector<std::uint32_t> flows;
  std::map<long, Band> bands;
};

std::vector<Passing> jobs_at(const Cluster& cluster, const Spot& spot) {
  const Link link =
      spot.to ? link_between(cluster, spot.gpu, *spot.to) : cluster.hardware().links();
  std::vector<Passing> jobs;
  for (const auto& [id, job] : cluster.jobs()) {
    if (size_of(job.placement) > FlowSet::largest_alltoall)
      throw InputError("job {} is past the limit of {} GPUs for an AlltoAll", id,
                       FlowSet::largest_alltoall);
    Passing& passing = jobs.emplace_back(Passing{id, Exchange(cluster, job)});
    const std::vector<Gpu> sources = sources_of(job);
    for (std::uint32_t flow = 0; flow < sources.size(); ++flow) {
      bool passes = !spot.to && sources[flow] == spot.gpu;
      if (spot.to)
        passing.exchange.flows().for_each_link(flow,
                                               [&](Link one) { passes = passes || one == link; });
      if (passes) passing.flows.push_back(flow);
    }
  }
  return jobs;
}

void share_out(std::span<Passing> jobs, Sharing& sharing) {
  std::vector<Sharing::Party> parties;
  for (const Passing& job : jobs)
    parties.push_back({&job.exchange.flows(), 1.0 / job.exchange.gpus()});
  const std::vector<Sharing::Tier>& tiers = sharing.share(parties);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    for (const std::uint32_t flow : jobs[index].flows) {
      const double rate = tiers[sharing.tier_of(index, flow)].level * parties[index].weight;
      Band& band = jobs[index].bands[std::lround(std::log(rate) / 0.02)];
      band = {band.flows + 1, band.rate + rate};
    }
  }
}

}  // namespace

Exported export_traffic(const Cluster& cluster, const Spot& spot, const Terms& terms, Rate tester) {
  const bool together = cluster.policy().phases == Phases::together;
  std::vector<Passing> jobs = jobs_at(cluster, spot);
  Sharing sharing(cluster.hardware().links());
  if (together) share_out(jobs, sharing);
  std::erase_if(jobs, [](const Passing& job) { return job.flows.empty(); });
  const std::string where = spot.to ? fmt::format("from GPU {} to GPU {}", spot.gpu, *spot.to)
                                    : fmt::format("out of GPU {}", spot.gpu);
  if (jobs.empty()) throw InputError("no running job sends anything {}; choose another", where);

  std::vector<Stream> streams;
  Nanoseconds start{};
  for (Passing& job : jobs) {
    if (!together) share_out({&job, 1}, sharing);
    const Bytes size{std::max<std::uint64_t>(terms.volume.count / job.exchange.gpus(), 1)};
    Nanoseconds longest{};
    for (const auto& [step, band] : job.bands) {
      const double rate = band.rate / static_cast<double>(band.flows) * bytes_per_ns(terms.rate);
      streams.push_back({job.id, band.flows, size, 8e9 * rate, start});
      longest = std::max(longest, Nanoseconds(static_cast<double>(size.count) / rate));
    }
    // Headers add a fiftieth.
    if (!together) start += longest + longest / 32;
  }
  return scenario_of(streams, "The AlltoAll traffic " + where, tester);
}

}  // namespace rocelab::fabric
