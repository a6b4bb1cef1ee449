#include "mechanisms/congestion_signals/probe/reactions.hpp"
#include "mechanisms/congestion_signals/probe/responses.hpp"
#include "mechanisms/congestion_signals/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/validity.hpp"

namespace rocelab {
namespace {

Measurement limit_measurement(signals::Limit limit, const std::vector<Evidence>& evidence) {
  const char* const name = limit == signals::Limit::rate ? "rate" : "window";
  return Measurement::exactly(choice_named(trait::sender_congestion_limit, name), evidence);
}

/// Tests delay, loss and CNPs in turn. CNPs come last, because a rate limiter that all QPs share
/// may be slow to recover from them.
Fingerprint measure_congestion_signals(Rig& sender) {
  using namespace signals;
  using namespace trait;
  // Use the largest MTU, so that there are the fewest frames to record.
  const Baseline baseline =
      measure_baseline(sender, sender.capabilities().jumbo_frames ? 4096 : 1024);
  const std::optional<Slowdown> by_delay = slowdown_by_delay(sender, baseline);
  const std::optional<LossReaction> to_loss = reaction_to_loss(sender, baseline);
  const bool is_loss_in_doubt = !to_loss && may_hide_loss_reaction(sender, baseline);
  std::optional<Slowdown> by_cnps;
  std::optional<Measurement> cnp_failure;
  try {
    by_cnps = slowdown_by_cnps(sender, baseline);
  } catch (const Unmeasurable& why) {
    cnp_failure = why.measurement();
  }

  ChoiceSet found;
  std::vector<Evidence> evidence;
  const auto add = [&](std::string_view name, const Slowdown& slowdown) {
    found.add(choice_named(sender_congestion_signals, name));
    evidence.insert(evidence.end(), slowdown.begin(), slowdown.end());
  };
  if (by_delay) add("delay", *by_delay);
  if (to_loss) add("loss", to_loss->slowdown);
  if (by_cnps) add("cnp", *by_cnps);
  Measurement signals = cnp_failure.value_or(Measurement::exactly(found, evidence));
  if (signals.value && is_loss_in_doubt) {
    found.add(choice_named(sender_congestion_signals, "loss"));
    signals.interval.high = found;
  }
  if (baseline.slows_by_itself && !by_delay) {
    signals = Measurement::failed(
        "the sender slows down even with prompt ACKs, so the cable's own round trip may be above "
        "its delay target; use a shorter cable",
        Absence::unknown_behaviour);
  }
  require_punctual_core(sender);
  signals.responses = record_responses(
      sender, baseline,
      {by_cnps.has_value(), by_delay.has_value(), to_loss.has_value(), baseline.has_window()});

  const Measurement limit = attempt([&] {
    if (evidence.empty())
      return cnp_failure.value_or(
          Measurement::failed("no signal slowed the sender down", Absence::hidden));
    if (by_cnps) return limit_measurement(limit_under_cnps(sender, baseline), evidence);
    return limit_measurement(
        to_loss && !by_delay ? to_loss->limit : limit_after_delay(sender, baseline), evidence);
  });
  require_punctual_core(sender);
  return {{sender_congestion_signals, signals}, {sender_congestion_limit, limit}};
}

}  // namespace

std::vector<Experiment> congestion_signals_experiments() {
  return {{.traits = {trait::sender_congestion_signals, trait::sender_congestion_limit},
           .perform = measure_congestion_signals,
           .needs = {Need::direct_cable, Need::precise_timestamps},
           .traffic = "The sender streams at its line rate, and the tester delays its ACKs, NAKs a "
                      "packet and sends it CNPs."}};
}

}  // namespace rocelab
