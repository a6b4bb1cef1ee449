#include "fabric/ston/schedule.hpp"

#include "common/error.hpp"
#include "common/interrupt.hpp"

namespace rocelab::fabric {
namespace {

class Scheduler {
 public:
  Scheduler(Cluster cluster, TraceTime reconfiguration, std::span<Observer* const> observers)
      : cluster_(std::move(cluster)), switch_time_(reconfiguration), observers_(observers) {}

  ScheduleCounts run(const JobList& list) {
    for (const Submission& job : list.jobs) check_size(job);
    for (const Circuit& circuit : cluster_.circuits()) notify(&Observer::connected, circuit);
    for (const Submission& job : list.jobs) {
      throw_if_interrupted();
      advance_to(std::max(now_, job.submitted));
      start(job, wait_for_room(job));
    }
    while (!running_.empty()) advance_to(running_.begin()->first);
    return counts_;
  }

 private:
  void check_size(const Submission& job) const {
    const std::uint32_t cluster_gpus = cluster_.hardware().gpus();
    if (job.gpus > cluster_gpus) {
      throw InputError(
          "{}: job {} needs {} GPUs, and the cluster has {}; use more --supernodes, or remove the "
          "job",
          job.place, job.id, job.gpus, cluster_gpus);
    }
    if (job.gpus > FlowSet::max_alltoall_gpus) {
      throw InputError("{}: job {} has {} GPUs, past the limit of {} for an AlltoAll; remove it",
                       job.place, job.id, job.gpus, FlowSet::max_alltoall_gpus);
    }
  }

  template <typename Event, typename... Details>
  void notify(Event event, const Details&... details) const {
    for (Observer* const observer : observers_) (observer->*event)(now_, details...);
  }

  void advance_to(TraceTime until) {
    while (!running_.empty() && running_.begin()->first <= until) {
      const auto [end, job] = *running_.begin();
      running_.erase(running_.begin());
      now_ = end;
      release(cluster_, job->id);
      ++counts_.finished;
      notify(&Observer::finished, *job, cluster_);
    }
    now_ = until;
  }

  /// Lets running jobs finish, one end time after another, until the job can be placed.
  Proposal wait_for_room(const Submission& job) {
    for (bool blocked = false;; advance_to(running_.begin()->first)) {
      if (std::optional<Proposal> proposal = propose(cluster_, job.gpus)) {
        counts_.blocked += blocked ? 1 : 0;
        return std::move(*proposal);
      }
      // A job counts as blocked if it waits for optical ports while enough GPUs are free.
      blocked = blocked || cluster_.free() >= job.gpus;
      if (running_.empty()) {
        throw InputError(
            "{}: the supernodes of job {} cannot be connected under {}, even with nothing else "
            "running; use more --optical-ports",
            job.place, job.id, cluster_.policy().name());
      }
    }
  }

  void start(const Submission& job, const Proposal& proposal) {
    constexpr TraceTime max_time = std::chrono::years(200);
    const auto [broken, made] = admit(cluster_, job.id, proposal);
    for (const Circuit& circuit : broken) notify(&Observer::disconnected, circuit);
    if (!broken.empty() || !made.empty()) {
      ++counts_.reconfigurations;
      counts_.circuits_made += made.size();
      advance_to(now_ + switch_time_);
    }
    for (const Circuit& circuit : made) notify(&Observer::connected, circuit);
    if (job.run > max_time - now_)
      throw InputError("{}: job {} would end after 200 years; check the run times", job.place,
                       job.id);
    running_.emplace(now_ + job.run, &job);
    notify(&Observer::started, job, cluster_);
  }

  Cluster cluster_;
  TraceTime switch_time_;
  std::span<Observer* const> observers_;
  TraceTime now_{};
  /// The running jobs, by the time at which they finish.
  std::multimap<TraceTime, const Submission*> running_;
  ScheduleCounts counts_;
};

}  // namespace

ScheduleCounts schedule_jobs(const JobList& list, Cluster cluster, TraceTime reconfiguration,
                             std::span<Observer* const> observers) {
  return Scheduler(std::move(cluster), reconfiguration, observers).run(list);
}

}  // namespace rocelab::fabric
