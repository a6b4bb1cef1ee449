#include "fabric/ston/export.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "fabric/sharing.hpp"
#include "fabric/ston/exchange.hpp"

namespace rocelab::fabric {
namespace {

constexpr std::uint64_t most_qps = 1024;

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

  double rate() const {
    double sum = 0;
    for (const auto& [step, band] : bands) sum += band.rate;
    return sum;
  }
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

std::string plain(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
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

  Exported exported;
  double load = 0;
  std::uint64_t bands = 0;
  for (Passing& job : jobs) {
    if (!together) share_out({&job, 1}, sharing);
    load += job.rate();
    bands += job.bands.size();
    exported.flows += job.flows.size();
  }
  if (bands > most_qps / 2)
    throw InputError("too many unlike flows go {} for one scenario; choose another", where);
  // A scenario's paced QPs must fit on its link all at once, even if they take turns. Their rates
  // are of the wire, and are written with four digits.
  const auto link_bits = static_cast<double>(terms.rate.bits_per_second);
  exported.scale =
      std::min(1.0, 0.999 * static_cast<double>(tester.bits_per_second) / (load * link_bits));
  const std::uint64_t each = (exported.flows + most_qps - bands - 1) / (most_qps - bands);
  exported.scenario = fmt::format(
      "# The AlltoAll traffic {}: {} flows, at {:.3g} times their fair rates.\n{}play = "
      "\"sender\"\n",
      where, exported.flows, exported.scale,
      each > 1 ? fmt::format("# Each QP stands for up to {} flows.\n", each) : "");

  Duration start{};
  for (const Passing& job : jobs) {
    const std::uint64_t size = std::max<std::uint64_t>(terms.volume.count / job.exchange.gpus(), 1);
    Duration longest{};
    for (const auto& [step, band] : job.bands) {
      const double bits = band.rate / static_cast<double>(band.flows) * link_bits * exported.scale;
      for (const auto& [qps, messages] :
           {std::pair{band.flows / each, each}, {1, band.flows % each}}) {
        if (qps * messages == 0) continue;
        const Rate rate{static_cast<std::uint64_t>(bits * static_cast<double>(messages)) + 1};
        exported.scenario += fmt::format(
            "\n# Job {}\n[[flow]]\nqps = {}\nmessages = {}\nmessage_size = \"{}B\"\nmtu = "
            "4096\nrate = \"{}\"\n{}",
            plain(job.id), qps, messages, size, to_text(rate),
            start > Duration::zero() ? fmt::format("start = \"{}\"\n", to_text(start)) : "");
        exported.qps += qps;
        longest = std::max(longest, rate.time_of(size * messages));
      }
      exported.bytes.count += band.flows * size;
    }
    // Headers add a fiftieth.
    if (!together) start += longest + longest / 32;
  }
  return exported;
}

}  // namespace rocelab::fabric
