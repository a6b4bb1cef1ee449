#include "fabric/simulation/flow_simulation.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "fabric/routing/buffer_waits.hpp"
#include "fabric/simulation/bottlenecks.hpp"
#include "fabric/simulation/telemetry.hpp"
#include "fabric/simulation/watch.hpp"

namespace rocelab::fabric {
namespace {

constexpr Nanoseconds never{HUGE_VAL};
/// With the same flows for this many samples, an adaptive policy has done what it can.
constexpr std::uint32_t most_quiet_samples = 32;

bool are_alike(const std::vector<Use>& one, const std::vector<Use>& other) {
  return std::ranges::equal(one, other, [](const Use& left, const Use& right) {
    return left.link == right.link && std::abs(left.share - right.share) <= 1e-3 * left.share;
  });
}

class Simulation {
 public:
  Simulation(Routing& routing, const Traffic& traffic, const SimulationTerms& terms)
      : routing_(routing),
        topology_(routing.topology()),
        traffic_(traffic),
        terms_(terms),
        network_(traffic.flows.size(), topology_.links()),
        watch_(routing.paths(), terms.outages, terms.recovery, terms.seed),
        waits_(topology_),
        flows_(traffic.flows.size()),
        stages_(traffic.stages.size()),
        gpu_rate_(bytes_per_ns(topology_.gpu_rate())) {
    played_.flows = flows_.size();
    played_.each.assign(flows_.size(), never);
    played_.carried.resize(topology_.links());
    for (const std::string& name : traffic.jobs) played_.jobs.push_back({name});
    for (std::uint32_t cable = 0; cable < topology_.cables().size(); ++cable) set_capacity(cable);
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      if (!traffic.stages[stage].follows) open(stage, {});
    }
  }

  Played run() {
    for (const bool are_equals = has_only_equals();;) {
      throw_if_interrupted();
      play_due_events();
      const Nanoseconds to_end(network_.share());
      if (are_equals && starts_.empty()) {
        end_at_first_rates();
        break;
      }
      watch_.note_congestion([&](Link link) { return network_.is_full(link); });
      if (now_ >= next_sample()) {
        sample();
        continue;
      }
      const Nanoseconds next = std::min(
          {starts_.empty() ? never : starts_.top().first, watch_.next_time(), next_sample()});
      if (next == never && to_end == never) break;
      const bool ends_first = to_end < next - now_;
      const Nanoseconds step = ends_first ? to_end : next - now_;
      now_ = ends_first ? now_ + step : next;
      for (const std::uint32_t flow : network_.advance(step.count())) {
        lift(flow);
        finish(flow, now_);
      }
    }
    return report();
  }

 private:
  struct Flow {
    Nanoseconds start = never;
    double bytes_left = 0;
    /// Of its latest route.
    Nanoseconds latency{};
  };
  struct StageState {
    std::uint32_t running = 0;
    Nanoseconds end{};
  };
  using Start = std::pair<Nanoseconds, std::uint32_t>;

  /// Equal flows that start together keep their first rates: the first to end are those that hold
  /// no other back.
  bool has_only_equals() {
    const auto differ = [](const Transfer& one, const Transfer& other) {
      return one.size != other.size || one.start != other.start;
    };
    return stages_.size() == 1 && terms_.outages.empty() && !routing_.router().adapts() &&
           std::ranges::adjacent_find(traffic_.flows, differ) == traffic_.flows.end();
  }

  void end_at_first_rates() {
    for (std::uint32_t flow = 0; flow < flows_.size(); ++flow) {
      if (!network_.has(flow)) continue;
      const Nanoseconds time(flows_[flow].bytes_left / network_.rate_of(flow));
      account(flow, network_.route_of(flow), flows_[flow].bytes_left);
      finish(flow, now_ + time);
    }
  }

  void set_capacity(std::uint32_t cable) {
    const double capacity =
        watch_.actual()[cable] * bytes_per_ns(topology_.cables()[cable].terms.rate);
    for (const Link link : {2 * cable, 2 * cable + 1}) network_.set_capacity(link, capacity);
  }

  void open(std::size_t stage, Nanoseconds time) {
    // A stage with no flow passes at once.
    for (; stage < stages_.size(); ++stage) {
      time += traffic_.stages[stage].delay;
      const std::uint32_t first = stage == 0 ? 0 : traffic_.stages[stage - 1].end;
      stages_[stage].running = traffic_.stages[stage].end - first;
      for (std::uint32_t flow = first; flow < traffic_.stages[stage].end; ++flow)
        starts_.emplace(time + traffic_.flows[flow].start, flow);
      if (stages_[stage].running > 0 || !is_followed(stage)) return;
    }
  }

  bool is_followed(std::size_t stage) const {
    return stage + 1 < stages_.size() && traffic_.stages[stage + 1].follows;
  }

  void play_due_events() {
    while (watch_.next_time() <= now_)
      take(watch_.step(running_ > 0 || !starts_.empty() || watch_.expects_routes()));
    while (!starts_.empty() && starts_.top().first <= now_) {
      const std::uint32_t flow = starts_.top().second;
      flows_[flow] = {starts_.top().first, static_cast<double>(traffic_.flows[flow].size.count)};
      starts_.pop();
      place(flow, route_of(flow));
      stir();
    }
  }

  void take(const Watch::Change& change) {
    if (change.cables.empty() && !change.new_routes) return;
    for (const std::uint32_t cable : change.cables) {
      set_capacity(cable);
      if (watch_.actual()[cable] == 1) continue;
      for (const Link link : {2 * cable, 2 * cable + 1}) {
        for (const std::uint32_t flow : network_.flows_on(link)) place(flow, lift(flow));
      }
    }
    if (change.new_routes) reroute_all();
    for (const auto& [flow, since] : std::exchange(stalled_, {})) {
      place(flow, route_of(flow));
      if (const auto still = stalled_.find(flow); still != stalled_.end()) {
        still->second = since;
      } else {
        Nanoseconds& longest = played_.jobs[traffic_.flows[flow].job].stall;
        longest = std::max(longest, now_ - since);
      }
    }
    stir();
  }

  std::vector<Use> route_of(std::uint32_t flow) {
    const Transfer& transfer = traffic_.flows[flow];
    Funnel& funnel = routing_.route({transfer.source, transfer.destination, transfer.qp});
    waits_.add(funnel);
    funnel.latencies(topology_, latencies_);
    flows_[flow].latency = Nanoseconds(latencies_[transfer.source]);
    return funnel.uses_from(transfer.source);
  }

  /// Runs the flow on this route, or stalls it.
  void place(std::uint32_t flow, std::vector<Use> route) {
    const std::uint32_t job = traffic_.flows[flow].job;
    bool works = !route.empty();
    if (!works && !watch_.has_blamed(flow)) watch_.blame({}, flow, job);
    for (const Use& use : route) {
      const double health = watch_.actual()[use.link / 2];
      if (health < 1) watch_.blame(use.link / 2, flow, job);
      works = works && health > 0;
    }
    if (!works) {
      stalled_.emplace(flow, now_);
    } else if (flows_[flow].bytes_left == 0) {
      finish(flow, now_);
    } else {
      check_links_in_use(uses_in_play_ + route.size());
      uses_in_play_ += route.size();
      network_.add(flow, std::move(route), flows_[flow].bytes_left);
      ++running_;
      placed_.push_back(flow);
    }
  }

  /// Takes the flow off its route, and returns that.
  std::vector<Use> lift(std::uint32_t flow) {
    auto [route, bytes_left] = network_.remove(flow);
    account(flow, route, std::exchange(flows_[flow].bytes_left, bytes_left) - bytes_left);
    uses_in_play_ -= route.size();
    --running_;
    return std::move(route);
  }

  void account(std::uint32_t flow, const std::vector<Use>& route, double bytes) {
    for (const auto& [link, share] : route) {
      played_.carried[link] += share * bytes;
      if (link == terms_.watched) watched_bytes_[flow] += share * bytes;
    }
  }

  void finish(std::uint32_t flow, Nanoseconds sent) {
    const Nanoseconds end = sent + traffic_.flows[flow].rounds * flows_[flow].latency;
    played_.each[flow] = end - flows_[flow].start;
    const auto stage = static_cast<std::size_t>(
        std::ranges::upper_bound(traffic_.stages, flow, {}, &Stage::end) - traffic_.stages.begin());
    stages_[stage].end = std::max(stages_[stage].end, end);
    if (--stages_[stage].running == 0 && is_followed(stage)) open(stage + 1, stages_[stage].end);
    stir();
  }

  /// Returns how many flows moved.
  std::uint64_t reroute_all() {
    std::erase_if(placed_, [&](std::uint32_t flow) { return !network_.has(flow); });
    // Flows to one destination share much of the router's work.
    std::ranges::sort(placed_, {}, [&](std::uint32_t flow) {
      return std::pair{traffic_.flows[flow].destination, flow};
    });
    placed_.erase(std::ranges::unique(placed_).begin(), placed_.end());
    std::uint64_t moved = 0;
    for (const std::uint32_t flow : std::vector(placed_)) {
      std::vector<Use> route = route_of(flow);
      if (are_alike(network_.route_of(flow), route)) continue;
      lift(flow);
      place(flow, std::move(route));
      ++moved;
    }
    played_.reroutes += moved;
    return moved;
  }

  void stir() { quiet_samples_ = 0; }

  Nanoseconds next_sample() {
    if (!routing_.router().adapts() || running_ == 0 || quiet_samples_ >= most_quiet_samples)
      return never;
    return std::max(last_sample_ + 1, std::ceil(now_ / terms_.sample_period - 1e-9)) *
           terms_.sample_period;
  }

  void sample() {
    last_sample_ = std::round(now_ / terms_.sample_period);
    const std::vector<double> fastest = network_.fastest_rates();
    std::vector<LinkSample> samples(topology_.links());
    for (Link link = 0; link < samples.size(); ++link) {
      samples[link] = sample_of(
          topology_.terms_of(link), network_.load_on(link),
          network_.is_full(link) ? std::optional(fastest[link]) : std::nullopt, gpu_rate_);
    }
    const bool moves = routing_.router().observe(samples) && reroute_all() > 0;
    quiet_samples_ += moves ? 1 : most_quiet_samples / 4;
  }

  Played report() {
    Nanoseconds first = never;
    Nanoseconds last{};
    for (std::uint32_t flow = 0; flow < flows_.size(); ++flow) {
      std::optional<Nanoseconds>& finish = played_.jobs[traffic_.flows[flow].job].finish;
      first = std::min(first, flows_[flow].start);
      if (played_.each[flow] == never) {
        ++played_.unfinished;
        finish.reset();
        continue;
      }
      const Nanoseconds end = flows_[flow].start + played_.each[flow];
      played_.times.add(played_.each[flow], 1);
      last = std::max(last, end);
      if (finish) finish = std::max(*finish, end);
    }
    for (const auto& [flow, bytes] : watched_bytes_)
      played_.passers.push_back(
          {traffic_.flows[flow].job, bytes, flows_[flow].start, played_.each[flow]});
    played_.makespan = std::max(last - first, Nanoseconds());
    played_.buffer_cycle = waits_.cycle();
    played_.outages = watch_.reports();
    return std::move(played_);
  }

  Routing& routing_;
  const Topology& topology_;
  const Traffic& traffic_;
  const SimulationTerms& terms_;
  Bottlenecks network_;
  Watch watch_;
  BufferWaits waits_;
  std::vector<Flow> flows_;
  std::vector<StageState> stages_;
  double gpu_rate_;
  Played played_;

  Nanoseconds now_{};
  std::priority_queue<Start, std::vector<Start>, std::greater<>> starts_;
  /// The running flows, some twice, and some that no longer run.
  std::vector<std::uint32_t> placed_;
  std::size_t running_ = 0;
  std::size_t uses_in_play_ = 0;
  /// Since when each has been.
  std::map<std::uint32_t, Nanoseconds> stalled_;
  std::map<std::uint32_t, double> watched_bytes_;
  /// In sample periods.
  double last_sample_ = 0;
  std::uint32_t quiet_samples_ = 0;
  Funnel::Values latencies_;
};

}  // namespace

void check_links_in_use(std::size_t links) {
  // Each takes 24 bytes.
  constexpr std::size_t most = 100'000'000;
  if (links <= most) return;
  throw InputError(
      "the running flows' routes are past the limit of {} links in all; use fewer GPUs or smaller "
      "jobs. Under --routing ecmp no flow is split, and under --routing shortest an undisturbed "
      "AlltoAll has no such limit",
      most);
}

Played play_flows(Routing& routing, const Traffic& traffic, const SimulationTerms& terms) {
  return Simulation(routing, traffic, terms).run();
}

}  // namespace rocelab::fabric
