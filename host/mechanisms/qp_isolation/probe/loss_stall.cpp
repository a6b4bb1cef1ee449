#include <algorithm>

#include "mechanisms/qp_isolation/probe/experiments.hpp"
#include "mechanisms/qp_isolation/probe/stall_trial.hpp"
#include "mechanisms/qp_isolation/traits.hpp"
#include "probing/lone_response.hpp"

namespace rocelab {
namespace {

/// Returns the most QPs that a trial gives a loss. An operating system may drop a longer burst.
std::uint32_t most_lossy_qps(const Capabilities& bench) {
  return std::min(bench.qps - 1, bench.precise_timestamps ? 64U : 16U);
}

/// Runs one trial. An operating system may drop one of the bystander's frames, and the bystander
/// has no timeout to recover with, so there a trial in which it stops is made up to three times.
Sample run_trial(Rig& sender, std::uint32_t qps) {
  for (int left = sender.capabilities().precise_timestamps ? 0 : 2;; --left) {
    try {
      return StallTrial(sender, qps).run();
    } catch (const StallTrial::BystanderStopped&) {
      if (left == 0) throw;
    }
  }
}

/// Gives a loss to `qps` QPs, and returns how long another QP stalls. The result's interval starts
/// at zero if it does not. The stall may have begun up to `head_start` before the last QP's gap.
Measurement stall_with(Rig& sender, std::uint32_t qps, Duration head_start) {
  const Tolerance tolerance = sender.tolerance(trait::sender_loss_stall);
  const auto trial = [&] {
    Sample sample = run_trial(sender, qps);
    // Any NIC is held up a little by a burst of frames.
    if (sample.low < tolerance.at(Duration()) / 2) sample.low = {};
    sample.high += head_start;
    return sample;
  };
  // One slow request may be chance, so a stall must show three times in a row.
  std::vector<Sample> samples;
  while (samples.size() < 3) {
    samples.push_back(trial());
    if (samples.back().low > Duration::zero()) continue;
    return {
        .value = Duration(),
        .interval = {Duration(), std::chrono::ceil<std::chrono::nanoseconds>(samples.back().high)},
        .evidence = samples.back().evidence};
  }
  const auto [least, greatest] = std::ranges::minmax(samples, {}, &Sample::middle);
  if (greatest.middle() - least.middle() < tolerance.at(least.low) / 4) return median_of(samples);
  return sample_until_tight([&] { return std::vector{trial()}; }, tolerance);
}

/// Adds the fewest QPs whose losses bring the stall, which `most` are known to.
Measurement with_threshold(Rig& sender, Measurement stall, std::uint32_t most) {
  if (sender.capabilities().software_driven) return stall;
  const Duration least_stall = std::get<Duration>(stall.interval.low) / 2;
  std::uint32_t too_few = 0;
  while (most - too_few > 1) {
    const std::uint32_t qps = (too_few + most) / 2;
    (run_trial(sender, qps).low > least_stall ? most : too_few) = qps;
  }
  stall.responses = {lone_response("losses on more and more QPs", "qps_that_stall", most, most)};
  return stall;
}

}  // namespace

/// Measures how long a QP without losses stalls while others recover from lost READ responses.
///
/// A stall begins when some unknown number of QPs have seen their gaps, and a trial times it from
/// the last gap. That is close enough for a long stall. For a short one, further trials give a loss
/// to more and more QPs, in steps whose frames take half of the tolerance. The first number that
/// stalls is then less than a step past the threshold.
Fingerprint measure_loss_stall(Rig& sender) {
  constexpr Trait trait = trait::sender_loss_stall;
  require_two_qps(sender);
  const Tolerance tolerance = sender.tolerance(trait);
  const std::uint32_t most = most_lossy_qps(sender.capabilities());
  const Duration frame_time = StallTrial::frame_time(sender);
  const Duration all_gaps_time = most * frame_time;
  const Measurement with_most = stall_with(sender, most, all_gaps_time);
  if (all_gaps_time < tolerance.at(std::get<Duration>(with_most.interval.low)) / 2)
    return {{trait, with_threshold(sender, with_most, most)}};

  const auto step = static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(tolerance.at(Duration()) / 2 / frame_time, 1, most));
  std::vector<Measurement> unstalled;
  for (std::uint32_t qps = (most - 1) % step + 1; qps <= most; qps += step) {
    const Measurement found = stall_with(sender, qps, std::min(step, qps) * frame_time);
    if (found.interval.low > Value(Duration()))
      return {{trait, with_threshold(sender, found, qps)}};
    unstalled.push_back(found);
  }
  // The median leaves out a trial that was slow by chance.
  std::ranges::sort(unstalled, {}, [](const Measurement& one) { return one.interval.high; });
  return {{trait, unstalled[unstalled.size() / 2]}};
}

}  // namespace rocelab
