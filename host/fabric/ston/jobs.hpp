#pragma once

#include <chrono>

#include "base/text.hpp"

namespace rocelab::fabric {

/// A trace spans months, which picoseconds cannot.
using TraceTime = std::chrono::nanoseconds;

struct Submission {
  std::string id;
  std::uint32_t gpus = 0;
  /// From the first submit.
  TraceTime submitted{};
  TraceTime run{};
  /// "jobs.csv:12", for messages.
  std::string place;
};

struct JobList {
  std::string name;
  /// By their times, and otherwise in the file's order.
  std::vector<Submission> jobs;
  /// Rows that were left out, and those that came before an earlier one.
  std::uint64_t without_gpus = 0;
  std::uint64_t never_started = 0;
  std::uint64_t without_run_time = 0;
  std::uint64_t unsorted = 0;
};

/// The Kalos trace, or any table with some of its columns. Throws InputError.
JobList read_jobs(const std::string& path);

struct Mix {
  enum class Sizes : std::uint8_t { uniform, powers };
  static Words sizes_names() { return {"uniform", "powers"}; }

  Sizes sizes = Sizes::uniform;
  /// The share of the GPUs that the jobs would keep busy.
  double load = 0.7;
  std::size_t jobs = 200;
  std::uint64_t seed = 1;
};

/// Poisson arrivals, with run times that are exponential about an hour. Sizes are uniform from 1 to
/// 199; or powers of two from 1 to 512, each as likely. None is more than `gpus`.
JobList synthetic_jobs(const Mix& mix, std::uint32_t gpus);

}  // namespace rocelab::fabric
