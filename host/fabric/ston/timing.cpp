#include "fabric/ston/timing.hpp"

#include <numeric>
#include <utility>

namespace rocelab::fabric {
namespace {

double seconds_in(TraceTime time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

void Timing::started(TraceTime now, const Submission& job, const Cluster& cluster) {
  if (job.gpus < 2) return;
  const Job& placed = cluster.jobs().at(job.id);
  Running running{Exchange(cluster, placed), supernodes_of(placed.placement)};
  weigh_balance(running.exchange, cluster.hardware(),
                seconds_in(job.run) * job.gpus * (job.gpus - 1));
  if (terms_.phases == Phases::apart) {
    share_among(std::array{&running});
    record(running, {}, seconds_in(job.run));
    retire(running);
    bound_sum_ += seconds_in(job.run) * bound_.alone(job.gpus);
    return;
  }
  close_interval(now);
  for (const Supernode supernode : running.supernodes) ++tenants_[supernode];
  running_.emplace(&job, std::move(running));
}

void Timing::finished(TraceTime now, const Submission& job, const Cluster& /*cluster*/) {
  const auto found = running_.find(&job);
  if (found == running_.end()) return;
  close_interval(now);
  const Running& running = found->second;
  for (const Supernode supernode : running.supernodes) --tenants_[freed_.emplace_back(supernode)];
  std::ranges::copy(running.exchange.relays(), std::back_inserter(freed_));
  retire(running);
  running_.erase(found);
}

void Timing::weigh_balance(const Exchange& exchange, const Hardware& hardware, double weight) {
  const double busiest =
      std::ranges::max(exchange.link_flows(), {}, &std::pair<Link, std::uint32_t>::second).second;
  std::array<double, 2> sums{};
  std::array<double, 2> counts{};
  for (const auto& [link, flows] : exchange.link_flows()) {
    sums.at(hardware.is_optical(link) ? 1 : 0) += flows / busiest;
    ++counts.at(hardware.is_optical(link) ? 1 : 0);
  }
  for (std::size_t sort = 0; sort < 2; ++sort) {
    if (counts.at(sort) == 0) continue;
    balance_sums_.at(sort) += weight * sums.at(sort) / counts.at(sort);
    balance_weights_.at(sort) += weight;
  }
}

void Timing::share_among(std::span<Running* const> jobs) {
  std::vector<std::vector<std::uint8_t>> unheld(jobs.size());
  for (const bool late : {false, true}) {
    std::vector<Sharing::Party> parties;
    std::vector<Running*> owners;
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      Running& job = *jobs[index];
      job.times.at(late ? 1 : 0).clear();
      job.stale = false;
      if (late && job.held.empty()) continue;
      if (late)
        std::ranges::transform(job.held, std::back_inserter(unheld[index]), std::logical_not());
      parties.push_back(
          {&job.exchange.flows(), 1.0 / job.exchange.gpus(), late ? unheld[index] : job.held});
      owners.push_back(&job);
    }
    for (const Sharing::Tier& tier : sharing_.share(parties))
      owners[tier.party]
          ->times.at(late ? 1 : 0)
          .emplace_back(terms_.unit() / tier.level, tier.flows);
  }
}

void Timing::record(Running& job, Nanoseconds hold, double seconds) {
  for (const bool late : {false, true}) {
    for (const auto& [own, flows] : job.times.at(late ? 1 : 0)) {
      const Nanoseconds time = late ? hold + own : own;
      flows_.add(time, flows * seconds);
      job.sum += time * flows * seconds;
      job.weight += flows * seconds;
    }
  }
}

void Timing::retire(const Running& job) {
  if (job.weight > 0) jobs_.add(job.sum / job.weight, 1);
}

/// Jobs that touch no supernode in common share no link, and so are shared out apart.
std::vector<std::vector<Timing::Running*>> Timing::stale_groups() {
  std::vector<Supernode> leaders(tenants_.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](Supernode supernode) {
    while (leaders[supernode] != supernode)
      supernode = leaders[supernode] = leaders[leaders[supernode]];
    return supernode;
  };
  for (const auto& [submission, job] : running_) {
    for (const auto* const touched : {&job.supernodes, &job.exchange.relays()}) {
      for (const Supernode supernode : *touched)
        leaders[leader_of(supernode)] = leader_of(job.supernodes.front());
    }
  }
  std::map<Supernode, std::vector<Running*>> groups;
  for (const Supernode supernode : std::exchange(freed_, {})) groups[leader_of(supernode)];
  for (const auto& [submission, job] : running_) {
    if (job.stale) groups[leader_of(job.supernodes.front())];
  }
  for (auto& [submission, job] : running_) {
    if (const auto group = groups.find(leader_of(job.supernodes.front())); group != groups.end())
      group->second.push_back(&job);
  }
  std::vector<std::vector<Running*>> stale;
  stale.reserve(groups.size());
  for (auto& [leader, group] : groups) stale.push_back(std::move(group));
  return stale;
}

void Timing::close_interval(TraceTime now) {
  const double seconds = seconds_in(now - std::exchange(since_, now));
  if (seconds == 0) return;
  std::vector<std::uint32_t> sizes;
  for (auto& [submission, job] : running_) {
    sizes.push_back(job.exchange.gpus());
    std::vector<Supernode> busy = holds_ ? job.exchange.relays() : std::vector<Supernode>();
    std::erase_if(busy, [&](Supernode supernode) { return tenants_[supernode] == 0; });
    if (busy == job.busy_relays) continue;
    job.held = busy.empty() ? std::vector<std::uint8_t>() : job.exchange.flows_through(busy);
    job.busy_relays = std::move(busy);
    job.stale = true;
  }
  for (const std::vector<Running*>& group : stale_groups()) share_among(group);

  // Held flows go once all others have ended. A job's first tier is its slowest.
  Nanoseconds hold{};
  for (const auto& [submission, job] : running_) {
    if (!job.times[0].empty()) hold = std::max(hold, job.times[0].front().first);
  }
  for (auto& [submission, job] : running_) record(job, hold, seconds);
  bound_sum_ += seconds * bound_.together(sizes);
}

void Timing::report(Performance& outcome) {
  outcome.mean_fct = flows_.mean();
  outcome.p50_fct = flows_.quantile(0.5);
  outcome.p95_fct = flows_.quantile(0.95);
  outcome.p99_fct = flows_.quantile(0.99);
  outcome.fct_quantiles = flows_.quantiles();
  outcome.mean_job_fct = jobs_.mean();
  if (flows_.weight() > 0) outcome.lower_bound = terms_.unit() * bound_sum_ / flows_.weight();
  if (balance_weights_[0] > 0) outcome.torus_balance = balance_sums_[0] / balance_weights_[0];
  if (balance_weights_[1] > 0) outcome.circuit_balance = balance_sums_[1] / balance_weights_[1];
}

}  // namespace rocelab::fabric
