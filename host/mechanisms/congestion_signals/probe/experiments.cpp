#include "mechanisms/congestion_signals/probe/reactions.hpp"
#include "mechanisms/congestion_signals/probe/responses.hpp"
#include "mechanisms/congestion_signals/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/validity.hpp"

namespace rocelab {
namespace {

/// CNPs come last, because a rate limiter that all QPs share may be slow to recover from them.
Fingerprint measure_congestion_signals(Rig& sender) {
  using namespace signals;
  using namespace trait;
  // The longest frames make the fewest records.
  const Baseline baseline =
      measure_baseline(sender, sender.capabilities().jumbo_frames ? 4096 : 1024);
  const std::optional<Slowdown> by_delay = slowdown_by_delay(sender, baseline);
  const std::optional<LossReaction> to_loss = reaction_to_loss(sender, baseline);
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
    if (!by_cnps && !by_delay && !to_loss && cnp_failure) return *cnp_failure;
    if (!by_cnps && !by_delay && !to_loss)
      throw Unmeasurable("no signal slowed the sender down", Absence::hidden);
    Limit kind = to_loss ? to_loss->limit : Limit::rate;
    if (by_cnps || by_delay)
      kind = by_cnps ? limit_under_cnps(sender, baseline) : limit_after_delay(sender, baseline);
    return Measurement::exactly(
        choice_named(sender_congestion_limit, kind == Limit::rate ? "rate" : "window"), evidence);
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
