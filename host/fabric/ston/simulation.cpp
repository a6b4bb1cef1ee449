#include "fabric/ston/simulation.hpp"

#include "fabric/ston/timing.hpp"

namespace rocelab::fabric {
namespace {

/// Waits, fragmentation and use.
class Occupancy final : public Observer {
 public:
  void started(TraceTime now, const Submission& job, const Cluster& cluster) override {
    const std::uint32_t each = cluster.hardware().gpus_each();
    const std::uint32_t needed = (job.gpus + each - 1) / each;
    waits_.add(now - job.submitted, 1);
    extra_ += cluster.jobs().at(job.id).placement.size() - needed;
    sample(now, cluster);
  }

  void finished(TraceTime now, const Submission& /*job*/, const Cluster& cluster) override {
    sample(now, cluster);
  }

  void report(Performance& outcome) {
    outcome.mean_wait = waits_.mean();
    outcome.longest_wait = waits_.quantile(1);
    outcome.makespan = since_;
    outcome.extra_supernodes = static_cast<double>(extra_) / std::max(waits_.weight(), 1.0);
    const double time = std::max(static_cast<double>(since_.count()), 1.0);
    outcome.stranded = sums_.stranded / time;
    outcome.gpu_use = sums_.gpus / time;
    outcome.port_use = sums_.ports / time;
  }

 private:
  struct Shares {
    double stranded = 0;
    double gpus = 0;
    double ports = 0;
  };

  void sample(TraceTime now, const Cluster& cluster) {
    for (double Shares::* const share : {&Shares::stranded, &Shares::gpus, &Shares::ports})
      sums_.*share += now_.*share * static_cast<double>((now - since_).count());
    since_ = now;
    const Hardware& hardware = cluster.hardware();
    Shares counts;
    for (Supernode supernode = 0; supernode < hardware.supernodes(); ++supernode) {
      counts.stranded += cluster.is_empty(supernode) ? 0 : cluster.free_in(supernode);
      for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs)
        counts.ports += cluster.is_used(supernode, ocs) ? 1 : 0;
    }
    now_ = {counts.stranded / std::max(cluster.free(), 1U),
            1 - 1.0 * cluster.free() / hardware.gpus(),
            counts.ports / hardware.supernodes() / hardware.ports()};
  }

  Distribution waits_;
  std::uint64_t extra_ = 0;
  TraceTime since_{};
  Shares now_;
  Shares sums_;
};

}  // namespace

Performance simulate(const JobList& list, const Hardware& hardware, const Policy& policy,
                     const Terms& terms, std::vector<Observer*> others) {
  Timing timing(hardware, policy, terms);
  Occupancy occupancy;
  others.insert(others.end(), {&timing, &occupancy});
  Performance outcome{
      play_jobs(list, new_cluster(hardware, policy), terms.reconfiguration, others)};
  timing.report(outcome);
  occupancy.report(outcome);
  return outcome;
}

}  // namespace rocelab::fabric
