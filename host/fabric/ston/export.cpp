#include "fabric/ston/export.hpp"

#include <algorithm>
#include <cmath>

#include "common/error.hpp"
#include "fabric/ston/alltoall_flows.hpp"
#include "fabric/ston/weighted_max_min.hpp"

namespace rocelab::fabric {
namespace {

Link link_between(const Cluster& cluster, Gpu from, Gpu to) {
  const Hardware& hardware = cluster.hardware();
  const Supernode supernode = hardware.supernode_of(from);
  Words neighbours;
  const Link first =
      supernode * hardware.supernode_links() + from % hardware.supernode_gpus() * Torus::directions;
  for (Link link = first; link < first + Torus::directions; ++link) {
    if (hardware.end_of(link) == to) return link;
    neighbours.push_back(std::to_string(hardware.end_of(link)));
  }
  for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs) {
    const Supernode peer = cluster.wiring().peer(supernode, ocs);
    if (hardware.gpu_at(supernode, ocs) != from || peer == Wiring::no_peer) continue;
    if (hardware.gpu_at(peer, ocs) == to) return hardware.link_out(supernode, ocs);
    neighbours.push_back(std::to_string(hardware.gpu_at(peer, ocs)));
  }
  throw InputError("GPU {} has no link to GPU {}; use {}", from, to, one_of(neighbours));
}

/// Flows of one job whose rates are within 2% of each other.
struct RateBucket {
  std::uint64_t flows = 0;
  /// The sum of the flows' rates, as a fraction of the link rate.
  double rate = 0;
};

/// A running job, and its selected flows: those on the exported link, or from the exported GPU.
struct JobAtPoint {
  std::string id;
  AlltoAllFlows alltoall;
  /// The indices of the selected flows.
  std::vector<std::uint32_t> flows;
  /// The selected flows by rate. The key is the logarithm of the rate, in steps of 0.02.
  std::map<long, RateBucket> buckets;
};

std::vector<JobAtPoint> jobs_at(const Cluster& cluster, const ExportPoint& point) {
  // Without `point.to`, `link` is past the last link, and is not used.
  const Link link =
      point.to ? link_between(cluster, point.gpu, *point.to) : cluster.hardware().links();
  std::vector<JobAtPoint> jobs;
  for (const auto& [id, job] : cluster.jobs()) {
    if (size_of(job.placement) > FlowSet::max_alltoall_gpus)
      throw InputError("job {} is past the limit of {} GPUs for an AlltoAll", id,
                       FlowSet::max_alltoall_gpus);
    JobAtPoint& entry = jobs.emplace_back(JobAtPoint{id, AlltoAllFlows(cluster, job)});
    const std::vector<Gpu> sources = sources_of(job);
    for (std::uint32_t flow = 0; flow < sources.size(); ++flow) {
      bool is_selected = !point.to && sources[flow] == point.gpu;
      if (point.to)
        entry.alltoall.flows().for_each_link(
            flow, [&](Link crossed) { is_selected = is_selected || crossed == link; });
      if (is_selected) entry.flows.push_back(flow);
    }
  }
  return jobs;
}

/// Computes the max-min fair rates of jobs that communicate at once, and fills their buckets.
void compute_rates(std::span<JobAtPoint> jobs, WeightedMaxMin& max_min) {
  std::vector<WeightedMaxMin::Input> inputs;
  for (const JobAtPoint& job : jobs)
    inputs.push_back({&job.alltoall.flows(), 1.0 / job.alltoall.gpus()});
  const std::vector<WeightedMaxMin::RateClass>& classes = max_min.allocate(inputs);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    for (const std::uint32_t flow : jobs[index].flows) {
      const double rate = classes[max_min.class_of_flow(index, flow)].level * inputs[index].weight;
      RateBucket& bucket = jobs[index].buckets[std::lround(std::log(rate) / 0.02)];
      bucket = {bucket.flows + 1, bucket.rate + rate};
    }
  }
}

}  // namespace

ExportedScenario export_traffic(const Cluster& cluster, const ExportPoint& point,
                                const StonOptions& options, Rate tester_rate) {
  const bool together = cluster.policy().phases == Phases::together;
  std::vector<JobAtPoint> jobs = jobs_at(cluster, point);
  WeightedMaxMin max_min(cluster.hardware().links());
  if (together) compute_rates(jobs, max_min);
  std::erase_if(jobs, [](const JobAtPoint& job) { return job.flows.empty(); });
  const std::string where = point.to ? fmt::format("from GPU {} to GPU {}", point.gpu, *point.to)
                                     : fmt::format("out of GPU {}", point.gpu);
  if (jobs.empty())
    throw InputError("no running job sends anything {}; choose another GPU or link", where);

  std::vector<FlowGroup> groups;
  Nanoseconds start{};
  for (JobAtPoint& job : jobs) {
    if (!together) compute_rates({&job, 1}, max_min);
    const Bytes size{std::max<std::uint64_t>(options.volume.count / job.alltoall.gpus(), 1)};
    Nanoseconds longest{};
    for (const auto& [step, bucket] : job.buckets) {
      const double rate =
          bucket.rate / static_cast<double>(bucket.flows) * bytes_per_ns(options.rate);
      groups.push_back({job.id, bucket.flows, size, 8e9 * rate, start});
      longest = std::max(longest, Nanoseconds(static_cast<double>(size.count) / rate));
    }
    // The jobs take turns. Packet headers add about 2% to a job's time, so allow 3%.
    if (!together) start += longest + longest / 32;
  }
  return scenario_of(groups, "The AlltoAll traffic " + where, tester_rate);
}

}  // namespace rocelab::fabric
