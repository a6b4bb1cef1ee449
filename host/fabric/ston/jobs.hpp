#pragma once

#include <chrono>

#include "common/text.hpp"

namespace rocelab::fabric {

/// Time in a job trace. A trace can span many months, which would overflow the picoseconds of
/// Duration.
using TraceTime = std::chrono::nanoseconds;

/// A job as it is submitted to the scheduler.
struct Submission {
  std::string id;
  std::uint32_t gpus = 0;
  /// Relative to the first submission in the list.
  TraceTime submitted{};
  /// How long the job runs once it has started.
  TraceTime run{};
  /// Where the job was read from, such as "jobs.csv:12", for error messages.
  std::string place;
};

struct JobList {
  std::string name;
  /// Sorted by submission time. Ties keep the file's order.
  std::vector<Submission> jobs;
  /// These three count the rows that were skipped, by reason.
  std::uint64_t without_gpus = 0;
  std::uint64_t never_started = 0;
  std::uint64_t without_run_time = 0;
  /// The number of jobs that were submitted earlier than the job in the row above.
  std::uint64_t unsorted = 0;
};

/// Reads the job trace of the Kalos GPU cluster, or any CSV file with the columns job_id, gpu_num,
/// submit_time and a run time. Throws InputError.
JobList read_jobs(const std::string& path);

/// The parameters of a synthetic workload.
struct SyntheticMix {
  enum class Sizes : std::uint8_t { uniform, powers };
  static Words sizes_names() { return {"uniform", "powers"}; }

  Sizes sizes = Sizes::uniform;
  /// The fraction of the cluster's GPUs that the jobs would keep busy on average.
  double load = 0.7;
  std::size_t jobs = 200;
  std::uint64_t seed = 1;
};

/// Generates jobs with Poisson arrivals, and exponential run times with a mean of one hour. Sizes
/// are drawn uniformly from 1 to 199, or from the powers of two up to 512, and never exceed `gpus`.
JobList synthetic_jobs(const SyntheticMix& mix, std::uint32_t gpus);

}  // namespace rocelab::fabric
