#include "fabric/ston/fct_recorder.hpp"

#include <utility>

#include <boost/pending/disjoint_sets.hpp>

namespace rocelab::fabric {
namespace {

double seconds_in(TraceTime time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

void FctRecorder::started(TraceTime now, const Submission& job, const Cluster& cluster) {
  if (job.gpus < 2) return;
  const Job& placed = cluster.jobs().at(job.id);
  RunningJob running{AlltoAllFlows(cluster, placed), supernodes_of(placed.placement)};
  record_balance(running.alltoall, cluster.hardware(),
                 seconds_in(job.run) * job.gpus * (job.gpus - 1));
  if (options_.phases == Phases::apart) {
    compute_times(std::array{&running});
    record(running, {}, seconds_in(job.run));
    retire(running);
    bound_sum_ += seconds_in(job.run) * lower_bound_.alone(job.gpus);
    return;
  }
  close_interval(now);
  for (const Supernode supernode : running.supernodes) ++jobs_in_[supernode];
  running_.emplace(&job, std::move(running));
}

void FctRecorder::finished(TraceTime now, const Submission& job, const Cluster& /*cluster*/) {
  const auto found = running_.find(&job);
  if (found == running_.end()) return;
  close_interval(now);
  const RunningJob& running = found->second;
  for (const Supernode supernode : running.supernodes) --jobs_in_[vacated_.emplace_back(supernode)];
  std::ranges::copy(running.alltoall.relays(), std::back_inserter(vacated_));
  retire(running);
  running_.erase(found);
}

void FctRecorder::record_balance(const AlltoAllFlows& alltoall, const Hardware& hardware,
                                 double weight) {
  const double most_flows =
      std::ranges::max(alltoall.link_flows(), {}, &std::pair<Link, std::uint32_t>::second).second;
  // [0] is for torus links, and [1] for circuits.
  std::array<double, 2> sums{};
  std::array<double, 2> counts{};
  for (const auto& [link, flows] : alltoall.link_flows()) {
    sums.at(hardware.is_optical(link) ? 1 : 0) += flows / most_flows;
    ++counts.at(hardware.is_optical(link) ? 1 : 0);
  }
  for (std::size_t kind = 0; kind < 2; ++kind) {
    if (counts.at(kind) == 0) continue;
    balance_sums_.at(kind) += weight * sums.at(kind) / counts.at(kind);
    balance_weights_.at(kind) += weight;
  }
}

void FctRecorder::compute_times(std::span<RunningJob* const> jobs) {
  std::vector<std::vector<std::uint8_t>> undelayed(jobs.size());
  // Wave 0 is the undelayed flows, and wave 1 the delayed ones. Each wave has the links to itself,
  // so the flows of the other wave are passed as the ones to exclude.
  for (const std::size_t wave : {0, 1}) {
    std::vector<WeightedMaxMin::Input> inputs;
    std::vector<RunningJob*> owners;
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      RunningJob& job = *jobs[index];
      job.times.at(wave).clear();
      job.is_stale = false;
      if (wave == 1 && job.delayed.empty()) continue;
      if (wave == 1)
        std::ranges::transform(job.delayed, std::back_inserter(undelayed[index]),
                               std::logical_not());
      inputs.push_back({&job.alltoall.flows(), 1.0 / job.alltoall.gpus(),
                        wave == 1 ? undelayed[index] : job.delayed});
      owners.push_back(&job);
    }
    for (const WeightedMaxMin::RateClass& rates : max_min_.allocate(inputs))
      owners[rates.input]->times.at(wave).emplace_back(options_.volume_time() / rates.level,
                                                       rates.flows);
  }
}

void FctRecorder::record(RunningJob& job, Nanoseconds delay, double seconds) {
  for (const std::size_t wave : {0, 1}) {
    for (const auto& [duration, flows] : job.times.at(wave)) {
      const Nanoseconds time = wave == 1 ? delay + duration : duration;
      flow_fcts_.add(time, flows * seconds);
      job.sum += time * flows * seconds;
      job.weight += flows * seconds;
    }
  }
}

/// Adds a finished job's mean FCT to the mean over jobs.
void FctRecorder::retire(const RunningJob& job) {
  if (job.weight > 0) job_mean_fcts_.add(job.sum / job.weight, 1);
}

/// Groups the jobs that touch a common supernode, directly or through other jobs, and returns the
/// groups in which something changed. Groups share no link, so their rates are independent.
FctRecorder::Groups FctRecorder::stale_groups() {
  boost::disjoint_sets_with_storage<> linked(jobs_in_.size());
  for (const auto& [submission, job] : running_) {
    for (const auto* const touched : {&job.supernodes, &job.alltoall.relays()}) {
      for (const Supernode supernode : *touched)
        linked.union_set(supernode, job.supernodes.front());
    }
  }
  Groups groups;
  // Indexing `groups` creates an empty entry for each changed group. The last loop fills those.
  for (const Supernode supernode : std::exchange(vacated_, {})) groups[linked.find_set(supernode)];
  for (const auto& [submission, job] : running_) {
    if (job.is_stale) groups[linked.find_set(job.supernodes.front())];
  }
  for (auto& [submission, job] : running_) {
    if (const auto group = groups.find(linked.find_set(job.supernodes.front()));
        group != groups.end())
      group->second.push_back(&job);
  }
  return groups;
}

void FctRecorder::close_interval(TraceTime now) {
  const double seconds = seconds_in(now - std::exchange(interval_start_, now));
  if (seconds == 0) return;
  std::vector<std::uint32_t> sizes;
  for (auto& [submission, job] : running_) {
    sizes.push_back(job.alltoall.gpus());
    std::vector<Supernode> busy = delays_flows_ ? job.alltoall.relays() : std::vector<Supernode>();
    std::erase_if(busy, [&](Supernode supernode) { return jobs_in_[supernode] == 0; });
    if (busy == job.busy_relays) continue;
    job.delayed = busy.empty() ? std::vector<std::uint8_t>() : job.alltoall.flows_through(busy);
    job.busy_relays = std::move(busy);
    job.is_stale = true;
  }
  for (const auto& [representative, group] : stale_groups()) compute_times(group);

  // Delayed flows start when the slowest undelayed flow finishes. A job's times are sorted longest
  // first.
  Nanoseconds delay{};
  for (const auto& [submission, job] : running_) {
    if (!job.times[0].empty()) delay = std::max(delay, job.times[0].front().first);
  }
  for (auto& [submission, job] : running_) record(job, delay, seconds);
  bound_sum_ += seconds * lower_bound_.together(sizes);
}

void FctRecorder::report(Performance& outcome) {
  outcome.mean_fct = flow_fcts_.mean();
  outcome.p50_fct = flow_fcts_.quantile(0.5);
  outcome.p95_fct = flow_fcts_.quantile(0.95);
  outcome.p99_fct = flow_fcts_.quantile(0.99);
  outcome.fct_quantiles = flow_fcts_.quantiles();
  outcome.mean_job_fct = job_mean_fcts_.mean();
  if (flow_fcts_.weight() > 0)
    outcome.lower_bound = options_.volume_time() * bound_sum_ / flow_fcts_.weight();
  if (balance_weights_[0] > 0) outcome.torus_balance = balance_sums_[0] / balance_weights_[0];
  if (balance_weights_[1] > 0) outcome.circuit_balance = balance_sums_[1] / balance_weights_[1];
}

}  // namespace rocelab::fabric
