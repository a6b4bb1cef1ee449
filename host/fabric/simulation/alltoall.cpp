#include "fabric/simulation/alltoall.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "fabric/routing/buffer_waits.hpp"
#include "fabric/simulation/telemetry.hpp"

namespace rocelab::fabric {
namespace {

constexpr double slack = 1 + 1e-9;

class WaterFilling {
 public:
  WaterFilling(Routing& routing, const Senders& senders, Bytes size, std::uint32_t rounds)
      : routing_(routing),
        topology_(routing.topology()),
        senders_(senders),
        bytes_(static_cast<double>(size.count)),
        rounds_(rounds),
        held_(std::size_t{topology_.gpus()} * topology_.gpus()),
        left_(topology_.links()),
        weights_(topology_.links()),
        levels_(topology_.links()),
        full_at_(topology_.links()) {
    for (Link link = 0; link < left_.size(); ++link)
      left_[link] = bytes_per_ns(topology_.terms_of(link).rate);
    result_.ends.resize(topology_.gpus());
  }

  EqualFlows run() {
    load();
    // In a symmetric fabric the fullest links hold every flow, and no more need be looked for.
    for (bool first = true; std::ranges::max(weights_) > 0; first = false) {
      for (Link link = 0; link < levels_.size(); ++link)
        levels_[link] = weights_[link] > 0 ? left_[link] / weights_[link] : HUGE_VAL;
      const std::vector<double> bars =
          first ? std::vector(levels_.size(), std::ranges::min(levels_)) : slowest_on_each();
      for (Link link = 0; link < levels_.size(); ++link) {
        if (weights_[link] > 0 && levels_[link] <= bars[link] * slack)
          full_at_[link] = levels_[link];
        else
          levels_[link] = HUGE_VAL;
      }
      hold();
    }
    return report();
  }

 private:
  template <typename Visit>
  void for_each_rising(Visit visit) {
    const auto rising = [&](Gpu destination, std::vector<Gpu>& sources) {
      senders_(destination, sources);
      std::erase_if(sources, [&](Gpu source) { return bool{held_[pair_of(source, destination)]}; });
    };
    for_each_funnel(routing_, rising, visit);
  }

  std::size_t pair_of(Gpu source, Gpu destination) const {
    return std::size_t{destination} * topology_.gpus() + source;
  }

  void load() {
    BufferWaits waits(topology_);
    for_each_funnel(routing_, senders_, [&](Funnel& funnel, std::span<const Gpu> sources, Gpu) {
      waits.add(funnel);
      result_.played.flows += sources.size();
      for (const Gpu source : sources) funnel.feed(source, 1);
      funnel.pour([&](Link link, double flows) { weights_[link] += flows; });
    });
    result_.played.buffer_cycle = waits.cycle();
    result_.loads = weights_;
  }

  void find_lowest_levels_ahead(const Funnel& funnel) {
    funnel.look_ahead(ahead_, HUGE_VAL, [&](double lowest, Link link, double further) {
      return std::min({lowest, levels_[link], further});
    });
  }

  /// For each link, the lowest level of any link that its rising flows cross. One whose own is no
  /// higher will be the first to hold them all.
  std::vector<double> slowest_on_each() {
    std::vector<double> slowest(levels_.size(), HUGE_VAL);
    Funnel::Values behind(topology_.nodes());
    for_each_rising([&](Funnel& funnel, std::span<const Gpu> sources, Gpu) {
      find_lowest_levels_ahead(funnel);
      for (const Node node : funnel.nodes()) behind[node] = HUGE_VAL;
      for (const Gpu source : sources) behind[source] = ahead_[source];
      for (auto node = funnel.nodes().rbegin(); node != funnel.nodes().rend(); ++node) {
        for (const Funnel::Step& step : funnel.steps(*node)) {
          behind[step.to] = std::min(behind[step.to], behind[*node]);
          slowest[step.link] = std::min(slowest[step.link], behind[*node]);
        }
      }
    });
    return slowest;
  }

  /// Gives a rate to every flow that crosses a link with a finite level.
  void hold() {
    std::ranges::fill(weights_, 0);
    for_each_rising([&](Funnel& funnel, std::span<const Gpu> sources, Gpu destination) {
      find_lowest_levels_ahead(funnel);
      funnel.latencies(topology_, latencies_);
      bool any_rises = false;
      for (const Gpu source : sources) {
        if (std::isinf(ahead_[source])) {
          any_rises = true;
          continue;
        }
        held_[pair_of(source, destination)] = true;
        funnel.feed(source, ahead_[source]);
        record(destination, Nanoseconds(bytes_ / ahead_[source] + rounds_ * latencies_[source]));
      }
      funnel.pour([&](Link link, double rate) { left_[link] -= rate; });
      if (!any_rises) return;
      for (const Gpu source : sources) funnel.feed(source, std::isinf(ahead_[source]) ? 1 : 0);
      funnel.pour([&](Link link, double flows) { weights_[link] += flows; });
    });
  }

  void record(Gpu destination, Nanoseconds time) {
    result_.ends[destination] = std::max(result_.ends[destination], time);
    if (latest_ == counts_.end() || latest_->first != time)
      latest_ = counts_.try_emplace(time).first;
    ++latest_->second;
  }

  EqualFlows report() {
    Played& played = result_.played;
    for (const auto& [time, count] : counts_) played.times.add(time, static_cast<double>(count));
    played.makespan = std::ranges::max(result_.ends);
    const double gpu_rate = bytes_per_ns(topology_.gpu_rate());
    for (Link link = 0; link < left_.size(); ++link) {
      const LinkTerms& terms = topology_.terms_of(link);
      played.carried.push_back(result_.loads[link] * bytes_);
      result_.samples.push_back(
          sample_of(terms, bytes_per_ns(terms.rate) - left_[link], full_at_[link], gpu_rate));
    }
    return std::move(result_);
  }

  Routing& routing_;
  const Topology& topology_;
  const Senders& senders_;
  double bytes_;
  double rounds_;
  std::vector<bool> held_;
  /// For each link: its capacity that is left; the parts of rising flows on it; the rate that those
  /// would get from it; and the rate at which it held them.
  std::vector<double> left_;
  std::vector<double> weights_;
  std::vector<double> levels_;
  std::vector<std::optional<double>> full_at_;
  Funnel::Values ahead_;
  Funnel::Values latencies_;
  std::map<Nanoseconds, std::uint64_t> counts_;
  std::map<Nanoseconds, std::uint64_t>::iterator latest_ = counts_.end();
  EqualFlows result_;
};

}  // namespace

EqualFlows play_equal_flows(Routing& routing, const Senders& senders, Bytes size,
                            std::uint32_t rounds) {
  return WaterFilling(routing, senders, size, rounds).run();
}

}  // namespace rocelab::fabric
