#include "fabric/formats/flow_list.hpp"

#include <map>

namespace rocelab::fabric {

FlowList renumbered(FlowList list, const Topology& topology, bool by_ranks) {
  for (ListedFlow& flow : list.flows) {
    for (std::uint32_t* end : {&flow.source, &flow.destination}) {
      // A rank is already a GPU's index, whereas a node number must be looked up.
      const std::optional<Gpu> gpu = list.ranks ? std::optional(*end) : topology.gpu_numbered(*end);
      if (!gpu || *gpu >= topology.gpus()) {
        throw InputError("{}:{}: {} is not a GPU of {}; use one from {} to {}", list.path,
                         flow.line, *end, topology.name(), list.ranks ? 0 : topology[0].number,
                         list.ranks ? topology.gpus() - 1 : topology[topology.gpus() - 1].number);
      }
      *end = by_ranks ? *gpu : topology[*gpu].number;
    }
  }
  list.ranks = by_ranks ? std::optional(topology.gpus()) : std::nullopt;
  return list;
}

Traffic traffic_of(const FlowList& list, const Topology& topology) {
  Traffic traffic{.stages = {{static_cast<std::uint32_t>(list.flows.size())}}};
  std::map<std::string, std::uint32_t> jobs;
  for (const ListedFlow& flow : renumbered(list, topology, true).flows) {
    const auto [job, is_new] = jobs.try_emplace(flow.job.empty() ? "flows" : flow.job, jobs.size());
    if (is_new) traffic.jobs.push_back(job->first);
    const auto qp = static_cast<std::uint32_t>(traffic.flows.size());
    traffic.flows.push_back(
        {flow.source, flow.destination, flow.size, flow.start, job->second, qp});
  }
  return traffic;
}

FlowList list_of(const Traffic& traffic, std::uint32_t gpus) {
  FlowList list{.ranks = gpus};
  for (const Stage& stage : traffic.stages) {
    if (stage.follows_previous)
      throw InputError("a flow file cannot express dependent steps; give each job one step");
    while (list.flows.size() < stage.end) {
      const Transfer& flow = traffic.flows[list.flows.size()];
      list.flows.push_back({flow.source, flow.destination, flow.size, stage.delay + flow.start,
                            list.flows.size() + 1,
                            traffic.jobs.size() > 1 ? traffic.jobs[flow.job] : ""});
    }
  }
  return list;
}

}  // namespace rocelab::fabric
