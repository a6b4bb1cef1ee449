#include "fabric/simulation/flow_simulation.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

#include "common/error.hpp"
#include "common/interrupt.hpp"
#include "fabric/routing/buffer_dependencies.hpp"
#include "fabric/simulation/max_min_allocator.hpp"
#include "fabric/simulation/outage_tracker.hpp"
#include "fabric/simulation/telemetry.hpp"

namespace rocelab::fabric {
namespace {

constexpr Nanoseconds never{HUGE_VAL};
/// Sampling stops after this many samples with no start, finish or outage, since an adaptive router
/// is then taken to have converged.
constexpr std::uint32_t max_quiet_samples = 32;

/// Whether two routes have the same links, with shares that agree within 0.1%.
bool are_same_route(const std::vector<LinkShare>& one, const std::vector<LinkShare>& other) {
  return std::ranges::equal(one, other, [](const LinkShare& left, const LinkShare& right) {
    return left.link == right.link && std::abs(left.share - right.share) <= 1e-3 * left.share;
  });
}

/// The event loop. Each step recomputes the rates, and advances to the next start, finish, outage
/// event or telemetry sample.
class FlowSimulation {
 public:
  FlowSimulation(Routing& routing, const Traffic& traffic, const FlowOptions& options)
      : routing_(routing),
        topology_(routing.topology()),
        traffic_(traffic),
        options_(options),
        allocator_(traffic.flows.size(), topology_.links()),
        outages_(routing.paths(), options.outages, options.recovery, options.seed),
        dependencies_(topology_),
        flows_(traffic.flows.size()),
        stages_(traffic.stages.size()),
        gpu_rate_(bytes_per_ns(topology_.gpu_rate())) {
    result_.flows = flows_.size();
    result_.fct_by_flow.assign(flows_.size(), never);
    result_.link_bytes.resize(topology_.links());
    for (const std::string& name : traffic.jobs) result_.jobs.push_back({name});
    for (std::uint32_t cable = 0; cable < topology_.cables().size(); ++cable) set_capacity(cable);
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      if (!traffic.stages[stage].follows_previous) open_stage(stage, {});
    }
  }

  SimulationResult run() {
    for (const bool is_uniform = has_uniform_flows();;) {
      throw_if_interrupted();
      run_due_events();
      const Nanoseconds time_to_next_finish(allocator_.allocate());
      if (is_uniform && starts_.empty()) {
        finish_at_initial_rates();
        break;
      }
      outages_.note_congestion([&](Link link) { return allocator_.is_full(link); });
      if (now_ >= next_sample()) {
        sample();
        continue;
      }
      const Nanoseconds next_event = std::min(
          {starts_.empty() ? never : starts_.top().first, outages_.next_time(), next_sample()});
      if (next_event == never && time_to_next_finish == never) break;
      const bool finishes_first = time_to_next_finish < next_event - now_;
      const Nanoseconds step = finishes_first ? time_to_next_finish : next_event - now_;
      now_ = finishes_first ? now_ + step : next_event;
      for (const std::uint32_t flow : allocator_.advance(step.count())) {
        deactivate(flow);
        finish(flow, now_);
      }
    }
    return report();
  }

 private:
  struct Flow {
    Nanoseconds start = never;
    double bytes_left = 0;
    /// The latency of the flow's latest route.
    Nanoseconds latency{};
  };
  struct StageState {
    /// The number of the stage's flows that have not finished.
    std::uint32_t running = 0;
    /// The latest arrival among the stage's finished flows.
    Nanoseconds end{};
  };
  /// A start time, and the index of the flow.
  using Start = std::pair<Nanoseconds, std::uint32_t>;

  /// Whether rates need to be computed only once. Equal flows that start together keep their
  /// initial rates, because the fastest finish first, and those are not limiting any slower flow.
  bool has_uniform_flows() {
    const auto differ = [](const Transfer& one, const Transfer& other) {
      return one.size != other.size || one.start != other.start;
    };
    return stages_.size() == 1 && options_.outages.empty() && !routing_.router().adapts() &&
           std::ranges::adjacent_find(traffic_.flows, differ) == traffic_.flows.end();
  }

  void finish_at_initial_rates() {
    for (std::uint32_t flow = 0; flow < flows_.size(); ++flow) {
      if (!allocator_.has(flow)) continue;
      const Nanoseconds time(flows_[flow].bytes_left / allocator_.rate_of(flow));
      add_link_bytes(flow, allocator_.route_of(flow), flows_[flow].bytes_left);
      finish(flow, now_ + time);
    }
  }

  void set_capacity(std::uint32_t cable) {
    const double capacity =
        outages_.actual()[cable] * bytes_per_ns(topology_.cables()[cable].spec.rate);
    for (const Link link : {2 * cable, 2 * cable + 1}) allocator_.set_capacity(link, capacity);
  }

  /// Schedules the starts of a stage's flows. The stage's delay counts from `time`.
  void open_stage(std::size_t stage, Nanoseconds time) {
    // An empty stage completes immediately, so go on to the one that follows it.
    for (; stage < stages_.size(); ++stage) {
      time += traffic_.stages[stage].delay;
      const std::uint32_t first = stage == 0 ? 0 : traffic_.stages[stage - 1].end;
      stages_[stage].running = traffic_.stages[stage].end - first;
      for (std::uint32_t flow = first; flow < traffic_.stages[stage].end; ++flow)
        starts_.emplace(time + traffic_.flows[flow].start, flow);
      if (stages_[stage].running > 0 || !has_dependent_stage(stage)) return;
    }
  }

  bool has_dependent_stage(std::size_t stage) const {
    return stage + 1 < stages_.size() && traffic_.stages[stage + 1].follows_previous;
  }

  void run_due_events() {
    while (outages_.next_time() <= now_)
      apply_change(outages_.step(running_ > 0 || !starts_.empty() || outages_.expects_routes()));
    while (!starts_.empty() && starts_.top().first <= now_) {
      const std::uint32_t flow = starts_.top().second;
      flows_[flow] = {starts_.top().first, static_cast<double>(traffic_.flows[flow].size.count)};
      starts_.pop();
      activate(flow, route_of(flow));
      resume_sampling();
    }
  }

  /// Stalls or reroutes the flows that an outage event affects, and retries the stalled flows.
  void apply_change(const OutageTracker::Change& change) {
    if (change.cables.empty() && !change.has_new_routes) return;
    for (const std::uint32_t cable : change.cables) {
      set_capacity(cable);
      if (outages_.actual()[cable] == 1) continue;
      for (const Link link : {2 * cable, 2 * cable + 1}) {
        // Restarting a flow on its own route counts it as affected, and stalls it if the cable is
        // dead.
        for (const std::uint32_t flow : allocator_.flows_on(link)) activate(flow, deactivate(flow));
      }
    }
    if (change.has_new_routes) reroute_all();
    for (const auto& [flow, stalled_since] : std::exchange(stalled_, {})) {
      activate(flow, route_of(flow));
      // A flow that stalls again keeps its original time of stalling.
      if (const auto entry = stalled_.find(flow); entry != stalled_.end()) {
        entry->second = stalled_since;
      } else {
        Nanoseconds& longest = result_.jobs[traffic_.flows[flow].job].stall;
        longest = std::max(longest, now_ - stalled_since);
      }
    }
    resume_sampling();
  }

  std::vector<LinkShare> route_of(std::uint32_t flow) {
    const Transfer& transfer = traffic_.flows[flow];
    RouteDag& dag = routing_.route({transfer.source, transfer.destination, transfer.qp});
    dependencies_.add(dag);
    dag.latencies(topology_, latencies_);
    flows_[flow].latency = Nanoseconds(latencies_[transfer.source]);
    return dag.link_shares(transfer.source);
  }

  /// Starts the flow on this route, or stalls it if the route is empty or uses a dead cable.
  void activate(std::uint32_t flow, std::vector<LinkShare> route) {
    const std::uint32_t job = traffic_.flows[flow].job;
    bool is_route_up = !route.empty();
    if (!is_route_up && !outages_.is_attributed(flow)) outages_.attribute({}, flow, job);
    for (const LinkShare& hop : route) {
      const double health = outages_.actual()[hop.link / 2];
      if (health < 1) outages_.attribute(hop.link / 2, flow, job);
      is_route_up = is_route_up && health > 0;
    }
    if (!is_route_up) {
      stalled_.emplace(flow, now_);
    } else if (flows_[flow].bytes_left == 0) {
      finish(flow, now_);
    } else {
      check_route_memory(total_route_links_ + route.size());
      total_route_links_ += route.size();
      allocator_.add(flow, std::move(route), flows_[flow].bytes_left);
      ++running_;
      activated_.push_back(flow);
    }
  }

  /// Removes the flow from the allocator, and returns its route.
  std::vector<LinkShare> deactivate(std::uint32_t flow) {
    auto [route, bytes_left] = allocator_.remove(flow);
    add_link_bytes(flow, route, std::exchange(flows_[flow].bytes_left, bytes_left) - bytes_left);
    total_route_links_ -= route.size();
    --running_;
    return std::move(route);
  }

  void add_link_bytes(std::uint32_t flow, const std::vector<LinkShare>& route, double bytes) {
    for (const auto& [link, share] : route) {
      result_.link_bytes[link] += share * bytes;
      if (link == options_.watched_link) watched_bytes_[flow] += share * bytes;
    }
  }

  void finish(std::uint32_t flow, Nanoseconds last_byte_sent) {
    const Nanoseconds end = last_byte_sent + traffic_.flows[flow].messages * flows_[flow].latency;
    result_.fct_by_flow[flow] = end - flows_[flow].start;
    const auto stage = static_cast<std::size_t>(
        std::ranges::upper_bound(traffic_.stages, flow, {}, &Stage::end) - traffic_.stages.begin());
    stages_[stage].end = std::max(stages_[stage].end, end);
    if (--stages_[stage].running == 0 && has_dependent_stage(stage))
      open_stage(stage + 1, stages_[stage].end);
    resume_sampling();
  }

  /// Routes every running flow again, and returns how many changed their route.
  std::uint64_t reroute_all() {
    std::erase_if(activated_, [&](std::uint32_t flow) { return !allocator_.has(flow); });
    // Flows to one destination share much of the router's work.
    std::ranges::sort(activated_, {}, [&](std::uint32_t flow) {
      return std::pair{traffic_.flows[flow].destination, flow};
    });
    activated_.erase(std::ranges::unique(activated_).begin(), activated_.end());
    std::uint64_t rerouted = 0;
    for (const std::uint32_t flow : std::vector(activated_)) {
      std::vector<LinkShare> route = route_of(flow);
      if (are_same_route(allocator_.route_of(flow), route)) continue;
      deactivate(flow);
      activate(flow, std::move(route));
      ++rerouted;
    }
    result_.reroutes += rerouted;
    return rerouted;
  }

  void resume_sampling() { quiet_samples_ = 0; }

  /// The first multiple of the sample period that is not in the past and has not been sampled.
  Nanoseconds next_sample() {
    if (!routing_.router().adapts() || running_ == 0 || quiet_samples_ >= max_quiet_samples)
      return never;
    return std::max(last_sample_ + 1, std::ceil(now_ / options_.sample_period - 1e-9)) *
           options_.sample_period;
  }

  void sample() {
    last_sample_ = std::round(now_ / options_.sample_period);
    const std::vector<double> fastest = allocator_.fastest_rates();
    std::vector<LinkSample> samples(topology_.links());
    for (Link link = 0; link < samples.size(); ++link) {
      samples[link] = sample_of(
          topology_.spec_of(link), allocator_.load_on(link),
          allocator_.is_full(link) ? std::optional(fastest[link]) : std::nullopt, gpu_rate_);
    }
    const bool rerouted_any = routing_.router().observe(samples) && reroute_all() > 0;
    // A sample that reroutes no flow counts for more, so that four of them in a row end the
    // sampling.
    quiet_samples_ += rerouted_any ? 1 : max_quiet_samples / 4;
  }

  SimulationResult report() {
    Nanoseconds first_start = never;
    Nanoseconds last_end{};
    for (std::uint32_t flow = 0; flow < flows_.size(); ++flow) {
      std::optional<Nanoseconds>& finish = result_.jobs[traffic_.flows[flow].job].finish;
      first_start = std::min(first_start, flows_[flow].start);
      if (result_.fct_by_flow[flow] == never) {
        ++result_.unfinished;
        finish.reset();
        continue;
      }
      const Nanoseconds end = flows_[flow].start + result_.fct_by_flow[flow];
      result_.fct.add(result_.fct_by_flow[flow], 1);
      last_end = std::max(last_end, end);
      if (finish) finish = std::max(*finish, end);
    }
    for (const auto& [flow, bytes] : watched_bytes_)
      result_.watched_flows.push_back(
          {traffic_.flows[flow].job, bytes, flows_[flow].start, result_.fct_by_flow[flow]});
    result_.makespan = std::max(last_end - first_start, Nanoseconds());
    result_.buffer_cycle = dependencies_.cycle();
    result_.outages = outages_.reports();
    return std::move(result_);
  }

  Routing& routing_;
  const Topology& topology_;
  const Traffic& traffic_;
  const FlowOptions& options_;
  MaxMinAllocator allocator_;
  OutageTracker outages_;
  BufferDependencies dependencies_;
  std::vector<Flow> flows_;
  std::vector<StageState> stages_;
  /// In bytes per nanosecond.
  double gpu_rate_;
  SimulationResult result_;

  Nanoseconds now_{};
  /// The flows that are scheduled and have not started, earliest first.
  std::priority_queue<Start, std::vector<Start>, std::greater<>> starts_;
  /// Every running flow. It may also hold duplicates and flows that have stopped.
  std::vector<std::uint32_t> activated_;
  /// The number of flows in the allocator.
  std::size_t running_ = 0;
  /// The total length of those flows' routes.
  std::size_t total_route_links_ = 0;
  /// The stalled flows, and the time at which each stalled.
  std::map<std::uint32_t, Nanoseconds> stalled_;
  /// The bytes that each flow has sent over FlowOptions::watched_link.
  std::map<std::uint32_t, double> watched_bytes_;
  /// The time of the last sample, in sample periods.
  double last_sample_ = 0;
  /// The samples since the last start, finish or outage, with the weights that `sample` gives them.
  std::uint32_t quiet_samples_ = 0;
  RouteDag::Values latencies_;
};

}  // namespace

void check_route_memory(std::size_t links) {
  // Each link of a route takes 24 bytes.
  constexpr std::size_t max_links = 100'000'000;
  if (links <= max_links) return;
  throw InputError(
      "the running flows' routes are past the limit of {} links in all; use fewer GPUs or smaller "
      "jobs. Under --routing ecmp no flow is split, and under --routing shortest a single AlltoAll "
      "without failures has no such limit",
      max_links);
}

SimulationResult simulate_flows(Routing& routing, const Traffic& traffic,
                                const FlowOptions& options) {
  return FlowSimulation(routing, traffic, options).run();
}

}  // namespace rocelab::fabric
