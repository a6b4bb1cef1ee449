#include "fabric/ston/simulation.hpp"

#include "fabric/ston/fct_recorder.hpp"

namespace rocelab::fabric {
namespace {

/// Measures queueing times, fragmentation and utilization.
class Occupancy final : public Observer {
 public:
  void started(TraceTime now, const Submission& job, const Cluster& cluster) override {
    const std::uint32_t torus_size = cluster.hardware().supernode_gpus();
    const std::uint32_t min_supernodes = (job.gpus + torus_size - 1) / torus_size;
    waits_.add(now - job.submitted, 1);
    extra_supernodes_ += cluster.jobs().at(job.id).placement.size() - min_supernodes;
    sample(now, cluster);
  }

  void finished(TraceTime now, const Submission& /*job*/, const Cluster& cluster) override {
    sample(now, cluster);
  }

  void report(Performance& outcome) {
    outcome.mean_wait = waits_.mean();
    outcome.max_wait = waits_.quantile(/*share=*/1);
    outcome.makespan = last_sample_time_;
    outcome.extra_supernodes =
        static_cast<double>(extra_supernodes_) / std::max(waits_.weight(), 1.0);
    const double time = std::max(static_cast<double>(last_sample_time_.count()), 1.0);
    outcome.stranded_gpus = time_integrals_.stranded_gpus / time;
    outcome.gpu_use = time_integrals_.gpus / time;
    outcome.port_use = time_integrals_.ports / time;
  }

 private:
  /// The share of free GPUs that are in partly used supernodes, and the shares of all GPUs and of
  /// all optical ports that are in use.
  struct Fractions {
    double stranded_gpus = 0;
    double gpus = 0;
    double ports = 0;
  };

  /// Integrates the previous fractions up to `now`, and then measures the new ones.
  void sample(TraceTime now, const Cluster& cluster) {
    for (double Fractions::* const fraction :
         {&Fractions::stranded_gpus, &Fractions::gpus, &Fractions::ports})
      time_integrals_.*fraction +=
          current_.*fraction * static_cast<double>((now - last_sample_time_).count());
    last_sample_time_ = now;
    const Hardware& hardware = cluster.hardware();
    Fractions counts;
    for (Supernode supernode = 0; supernode < hardware.supernodes(); ++supernode) {
      counts.stranded_gpus += cluster.is_empty(supernode) ? 0 : cluster.free_in(supernode);
      for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs)
        counts.ports += cluster.is_used(supernode, ocs) ? 1 : 0;
    }
    current_ = {counts.stranded_gpus / std::max(cluster.free(), 1U),
                1 - 1.0 * cluster.free() / hardware.gpus(),
                counts.ports / hardware.supernodes() / hardware.ports()};
  }

  Distribution waits_;
  std::uint64_t extra_supernodes_ = 0;
  TraceTime last_sample_time_{};
  Fractions current_;
  Fractions time_integrals_;
};

}  // namespace

Performance simulate(const JobList& list, const Hardware& hardware, const Policy& policy,
                     const StonOptions& options, std::vector<Observer*> others) {
  FctRecorder recorder(hardware, policy, options);
  Occupancy occupancy;
  others.insert(others.end(), {&recorder, &occupancy});
  Performance outcome{
      schedule_jobs(list, new_cluster(hardware, policy), options.reconfiguration, others)};
  recorder.report(outcome);
  occupancy.report(outcome);
  return outcome;
}

}  // namespace rocelab::fabric
