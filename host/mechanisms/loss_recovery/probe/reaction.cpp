#include "mechanisms/loss_recovery/probe/reaction.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "common/quantiles.hpp"
#include "common/random.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

constexpr std::size_t trials_per_batch = 16;

/// The raw result for a sender that leaves every loss to its timeout. It has no reaction time, so a
/// baseline compares this instead.
Curve no_reactions() { return {"losses", "reactions", {{trials_per_batch, 0}}}; }

class ReactionTimer {
 public:
  ReactionTimer(Rig& sender, const ReactionTrials& trials) : sender_(sender), trials_(trials) {}

  /// Runs a batch of trials with a loss, of which two thirds must give a delay.
  std::vector<Sample> take_batch() {
    std::vector<Sample> samples;
    std::size_t silent = 0;
    std::size_t too_early = 0;
    while (samples.size() < trials_per_batch) {
      RetransmissionDelays delays = trials_.loss();
      too_early += delays.empty() ? 1 : 0;
      for (std::optional<Sample>& delay : delays) {
        silent += delay ? 0 : 1;
        if (delay) samples.push_back(std::move(*delay));
      }
      if (samples.empty() && silent > 1) {
        throw Unmeasurable(fmt::format("the sender did not retransmit within {} of {}",
                                       to_text(trials_.wait), trials_.stimulus),
                           Absence::unknown_behaviour, no_reactions());
      }
      if (2 * silent > trials_per_batch) {
        throw Unmeasurable(
            fmt::format("the sender retransmits after {} in only some trials", trials_.stimulus),
            Absence::unknown_behaviour);
      }
      if (2 * too_early > trials_per_batch) {
        throw Unmeasurable(
            fmt::format("the sender times out before the tester can send {}", trials_.stimulus),
            Absence::unreachable);
      }
      if (!samples.empty()) shift_phase(samples.back().high);
    }
    return samples;
  }

  /// Whether the control trials have the same delays as `samples`. If both come from one timer,
  /// nearly all controls fall within the samples' range, however that timer varies.
  bool are_timeouts(const std::vector<Sample>& samples) {
    std::vector<Duration> delays;
    std::ranges::transform(samples, std::back_inserter(delays), &Sample::high);
    const Duration typical = median(delays);
    // The stimulus may restart the timer, which then starts a little earlier or later in a control.
    constexpr Duration restart_shift = 60us;
    const Duration margin = Tolerance().at(typical) + std::min(restart_shift, typical / 2);
    const Duration low = std::ranges::min_element(samples, {}, &Sample::low)->low - margin;
    const Duration high = std::ranges::max(delays) + margin;

    // The longest of a NIC's random timeouts is some eight times its shortest.
    const Duration wait = 16 * typical;
    std::size_t controls = 0;
    std::size_t alike = 0;
    while (controls < trials_per_batch) {
      const RetransmissionDelays found = trials_.control(wait);
      const auto is_far_later = [&](const std::optional<Sample>& delay) {
        return !delay || delay->low > wait;
      };
      if (controls == 0 && !found.empty() && is_far_later(found.front())) return false;
      controls += std::max<std::size_t>(found.size(), 1);
      for (const std::optional<Sample>& delay : found)
        alike += delay && delay->high >= low && delay->low <= high ? 1 : 0;
      shift_phase(typical);
    }
    return 3 * alike > controls;
  }

 private:
  /// Waits for a random time, so that the trials do not lock to a timer of the sender. A real host
  /// adds such a time by itself.
  void shift_phase(Duration delay) {
    if (sender_.capabilities().software_driven) return;
    sender_.loop().run_for(Duration(random_.between(0, 2 * delay.count())));
  }

  Rig& sender_;
  const ReactionTrials& trials_;
  Random random_{1};
};

}  // namespace

Measurement time_reaction(Rig& sender, const ReactionTrials& trials) {
  ReactionTimer timer(sender, trials);
  std::vector<Sample> first = timer.take_batch();
  if (timer.are_timeouts(first)) {
    throw Unmeasurable(fmt::format("the sender does not react to {} before its timeout, which "
                                   "recovers the loss after {}",
                                   trials.stimulus, to_text(first.front().middle())),
                       Absence::unknown_behaviour, no_reactions());
  }
  // The lag is a part of every sample's bounds, which more samples cannot narrow.
  const Lag lag = sender.lag();
  Tolerance enough = sender.tolerance();
  enough.margin = enough.at(Duration::zero()) + (lag.path + lag.sending + lag.receiving) / 2;
  return sample_until_tight(
      [&] { return first.empty() ? timer.take_batch() : std::exchange(first, {}); }, enough);
}

}  // namespace rocelab
