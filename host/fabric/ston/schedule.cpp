#include "fabric/ston/schedule.hpp"

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace rocelab::fabric {
namespace {

class Schedule {
 public:
  Schedule(Cluster cluster, TraceTime reconfiguration, std::span<Observer* const> observers)
      : cluster_(std::move(cluster)), reconfiguration_(reconfiguration), observers_(observers) {}

  ScheduleCounts play(const JobList& list) {
    for (const Submission& job : list.jobs) check(job);
    for (const Circuit& circuit : cluster_.circuits()) tell(&Observer::connected, circuit);
    for (const Submission& job : list.jobs) {
      throw_if_interrupted();
      pass_time(std::max(now_, job.submitted));
      start(job, wait_for_room(job));
    }
    while (!running_.empty()) pass_time(running_.begin()->first);
    return counts_;
  }

 private:
  void check(const Submission& job) const {
    const std::uint32_t all = cluster_.hardware().gpus();
    if (job.gpus > all) {
      throw InputError(
          "{}: job {} needs {} GPUs, and the cluster has {}; use more --supernodes, or remove the "
          "job",
          job.place, job.id, job.gpus, all);
    }
    if (job.gpus > FlowSet::largest_alltoall) {
      throw InputError("{}: job {} has {} GPUs, past the limit of {} for an AlltoAll; remove it",
                       job.place, job.id, job.gpus, FlowSet::largest_alltoall);
    }
  }

  template <typename Event, typename... Details>
  void tell(Event event, const Details&... details) const {
    for (Observer* const observer : observers_) (observer->*event)(now_, details...);
  }

  void pass_time(TraceTime until) {
    while (!running_.empty() && running_.begin()->first <= until) {
      const auto [end, job] = *running_.begin();
      running_.erase(running_.begin());
      now_ = end;
      release(cluster_, job->id);
      ++counts_.finished;
      tell(&Observer::finished, *job, cluster_);
    }
    now_ = until;
  }

  Proposal wait_for_room(const Submission& job) {
    for (bool blocked = false;; pass_time(running_.begin()->first)) {
      if (std::optional<Proposal> proposal = propose(cluster_, job.gpus)) {
        counts_.blocked += blocked ? 1 : 0;
        return std::move(*proposal);
      }
      blocked = blocked || cluster_.free() >= job.gpus;
      if (running_.empty()) {
        throw InputError(
            "{}: the supernodes of job {} cannot be connected under {}, even with nothing else "
            "running; "
            "use more --optical-ports",
            job.place, job.id, cluster_.policy().name());
      }
    }
  }

  void start(const Submission& job, const Proposal& proposal) {
    constexpr TraceTime latest = std::chrono::years(200);
    const auto [broken, made] = admit(cluster_, job.id, proposal);
    for (const Circuit& circuit : broken) tell(&Observer::disconnected, circuit);
    if (!broken.empty() || !made.empty()) {
      ++counts_.reconfigurations;
      counts_.circuits_made += made.size();
      pass_time(now_ + reconfiguration_);
    }
    for (const Circuit& circuit : made) tell(&Observer::connected, circuit);
    if (job.run > latest - now_)
      throw InputError("{}: job {} would end after 200 years; check the run times", job.place,
                       job.id);
    running_.emplace(now_ + job.run, &job);
    tell(&Observer::started, job, cluster_);
  }

  Cluster cluster_;
  TraceTime reconfiguration_;
  std::span<Observer* const> observers_;
  TraceTime now_{};
  std::multimap<TraceTime, const Submission*> running_;
  ScheduleCounts counts_;
};

}  // namespace

ScheduleCounts play_jobs(const JobList& list, Cluster cluster, TraceTime reconfiguration,
                         std::span<Observer* const> observers) {
  return Schedule(std::move(cluster), reconfiguration, observers).play(list);
}

}  // namespace rocelab::fabric
