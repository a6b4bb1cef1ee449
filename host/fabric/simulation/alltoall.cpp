#include "fabric/simulation/alltoall.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "fabric/routing/buffer_dependencies.hpp"
#include "fabric/simulation/telemetry.hpp"

namespace rocelab::fabric {
namespace {

/// Levels within this factor of each other count as equal.
constexpr double tolerance = 1 + 1e-9;

/// Max-min fair rates by water-filling. The rates of all flows rise together; when a link
/// saturates, the flows on it are frozen at their current rate, and the others go on rising. A
/// link's "level" is the rate at which it would saturate.
///
/// Each round must route all unfrozen flows again, which is slow. So a round saturates every link
/// that is certain to be the bottleneck of all its unfrozen flows, not only the link with the
/// lowest level.
class WaterFilling {
 public:
  WaterFilling(Routing& routing, const Senders& senders, Bytes size, std::uint32_t messages)
      : routing_(routing),
        topology_(routing.topology()),
        senders_(senders),
        flow_size_(static_cast<double>(size.count)),
        messages_(messages),
        frozen_(std::size_t{topology_.gpus()} * topology_.gpus()),
        capacity_left_(topology_.links()),
        unfrozen_(topology_.links()),
        levels_(topology_.links()),
        saturation_levels_(topology_.links()) {
    for (Link link = 0; link < capacity_left_.size(); ++link)
      capacity_left_[link] = topology_.capacity_of(link);
    result_.ends.resize(topology_.gpus());
  }

  EqualFlows run() {
    count_flows();
    // The first round takes only the links with the lowest level. In a symmetric fabric, that
    // freezes every flow and saves a pass over the routes.
    for (bool is_first = true; std::ranges::max(unfrozen_) > 0; is_first = false) {
      for (Link link = 0; link < levels_.size(); ++link)
        levels_[link] = unfrozen_[link] > 0 ? capacity_left_[link] / unfrozen_[link] : HUGE_VAL;
      // A link saturates in this round if its level is at its threshold. The other levels become
      // infinite, which is how `freeze_flows` tells the two kinds apart.
      const std::vector<double> thresholds =
          is_first ? std::vector(levels_.size(), std::ranges::min(levels_))
                   : lowest_level_by_link();
      for (Link link = 0; link < levels_.size(); ++link) {
        if (unfrozen_[link] > 0 && levels_[link] <= thresholds[link] * tolerance)
          saturation_levels_[link] = levels_[link];
        else
          levels_[link] = HUGE_VAL;
      }
      freeze_flows();
    }
    return report();
  }

 private:
  template <typename Visit>
  void for_each_unfrozen(Visit visit) {
    const auto senders = [&](Gpu destination, std::vector<Gpu>& sources) {
      senders_(destination, sources);
      std::erase_if(sources,
                    [&](Gpu source) { return bool{frozen_[pair_of(source, destination)]}; });
    };
    for_each_route_dag(routing_, senders, visit);
  }

  std::size_t pair_of(Gpu source, Gpu destination) const {
    return std::size_t{destination} * topology_.gpus() + source;
  }

  void count_flows() {
    BufferDependencies dependencies(topology_);
    for_each_route_dag(routing_, senders_, [&](RouteDag& dag, std::span<const Gpu> sources, Gpu) {
      dependencies.add(dag);
      result_.summary.flows += sources.size();
      for (const Gpu source : sources) dag.inject(source, 1);
      dag.propagate([&](Link link, double flows) { unfrozen_[link] += flows; });
    });
    result_.summary.buffer_cycle = dependencies.cycle();
    result_.loads = unfrozen_;
  }

  void find_lowest_downstream(const RouteDag& dag) {
    dag.fold_upstream(downstream_, HUGE_VAL, [&](double lowest, Link link, double lowest_onward) {
      return std::min({lowest, levels_[link], lowest_onward});
    });
  }

  /// For each link, the lowest level on the routes of its unfrozen flows. A link whose own level is
  /// no higher is the bottleneck of all of them.
  std::vector<double> lowest_level_by_link() {
    std::vector<double> lowest(levels_.size(), HUGE_VAL);
    // For each node, the lowest level on the whole route of any flow that passes through it.
    RouteDag::Values route_lowest(topology_.nodes());
    for_each_unfrozen([&](RouteDag& dag, std::span<const Gpu> sources, Gpu) {
      find_lowest_downstream(dag);
      for (const Node node : dag.nodes()) route_lowest[node] = HUGE_VAL;
      for (const Gpu source : sources) route_lowest[source] = downstream_[source];
      for (auto node = dag.nodes().rbegin(); node != dag.nodes().rend(); ++node) {
        for (const RouteDag::Edge& edge : dag.edges(*node)) {
          route_lowest[edge.to] = std::min(route_lowest[edge.to], route_lowest[*node]);
          lowest[edge.link] = std::min(lowest[edge.link], route_lowest[*node]);
        }
      }
    });
    return lowest;
  }

  /// Freezes every flow that crosses a link with a finite level, and recounts the other flows.
  void freeze_flows() {
    std::ranges::fill(unfrozen_, 0);
    for_each_unfrozen([&](RouteDag& dag, std::span<const Gpu> sources, Gpu destination) {
      find_lowest_downstream(dag);
      dag.latencies(topology_, latencies_);
      bool any_unfrozen = false;
      for (const Gpu source : sources) {
        if (std::isinf(downstream_[source])) {
          any_unfrozen = true;
          continue;
        }
        frozen_[pair_of(source, destination)] = true;
        dag.inject(source, downstream_[source]);
        record(destination,
               Nanoseconds(flow_size_ / downstream_[source] + messages_ * latencies_[source]));
      }
      dag.propagate([&](Link link, double rate) { capacity_left_[link] -= rate; });
      if (!any_unfrozen) return;
      for (const Gpu source : sources) dag.inject(source, std::isinf(downstream_[source]) ? 1 : 0);
      dag.propagate([&](Link link, double flows) { unfrozen_[link] += flows; });
    });
  }

  void record(Gpu destination, Nanoseconds time) {
    result_.ends[destination] = std::max(result_.ends[destination], time);
    if (last_entry_ == histogram_.end() || last_entry_->first != time)
      last_entry_ = histogram_.try_emplace(time).first;
    ++last_entry_->second;
  }

  EqualFlows report() {
    SimulationResult& summary = result_.summary;
    for (const auto& [time, count] : histogram_) summary.fct.add(time, static_cast<double>(count));
    summary.makespan = std::ranges::max(result_.ends);
    const double gpu_rate = bytes_per_ns(topology_.gpu_rate());
    for (Link link = 0; link < capacity_left_.size(); ++link) {
      const LinkSpec& spec = topology_.spec_of(link);
      summary.link_bytes.push_back(result_.loads[link] * flow_size_);
      result_.samples.push_back(sample_of(spec, bytes_per_ns(spec.rate) - capacity_left_[link],
                                          saturation_levels_[link], gpu_rate));
    }
    return std::move(result_);
  }

  Routing& routing_;
  const Topology& topology_;
  const Senders& senders_;
  double flow_size_;
  double messages_;
  /// For each pair of GPUs, indexed by `pair_of`, whether its flow has its final rate.
  std::vector<bool> frozen_;
  /// For each link, the capacity that frozen flows leave.
  std::vector<double> capacity_left_;
  /// For each link, the number of unfrozen flows.
  std::vector<double> unfrozen_;
  /// For each link, its level.
  std::vector<double> levels_;
  /// For each link, the level at which it saturated.
  std::vector<std::optional<double>> saturation_levels_;
  /// For each node, the lowest level between it and the current destination.
  RouteDag::Values downstream_;
  RouteDag::Values latencies_;
  /// The number of flows with each completion time. `last_entry_` caches the last entry that was
  /// used.
  std::map<Nanoseconds, std::uint64_t> histogram_;
  std::map<Nanoseconds, std::uint64_t>::iterator last_entry_ = histogram_.end();
  EqualFlows result_;
};

}  // namespace

EqualFlows simulate_equal_flows(Routing& routing, const Senders& senders, Bytes size,
                                std::uint32_t messages) {
  return WaterFilling(routing, senders, size, messages).run();
}

}  // namespace rocelab::fabric
