#include "probes/probe.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "probes/experiments.hpp"

namespace rocelab {
namespace {

struct Experiment {
  std::vector<Trait> traits;
  Fingerprint (*perform)(Rig&);
};

std::vector<Experiment> experiments() {
  using enum Trait;
  return {{{sender_recovery, sender_nak_reaction}, measure_loss_recovery},
          {{sender_ack_timeout, sender_retry_count}, measure_timeouts},
          {{switch_latency}, measure_switch_latency},
          {{receiver_ack_delay}, measure_ack_delay},
          {{receiver_nak_delay}, measure_nak_delay},
          {{receiver_cnp_delay, receiver_cnp_interval}, measure_cnps}};
}

Fingerprint perform(const Experiment& experiment, Testbed& testbed) {
  Fingerprint measured;
  std::unique_ptr<Rig> rig;
  try {
    rig = testbed.cable(Cabling::alone(declaration(experiment.traits.front()).role));
  } catch (const Unreachable& why) {
    for (const Trait trait : experiment.traits)
      measured[trait] = Measurement::failed(fmt::format("skipped: {}", why.what()));
    return measured;
  }
  std::optional<std::string> reason;
  try {
    measured = experiment.perform(*rig);
  } catch (const Unmeasurable& why) {
    reason = why.what();
  }
  if (auto invalidity = rig->invalidity()) reason = std::move(invalidity);
  for (const Trait trait : experiment.traits) {
    if (reason) measured[trait] = Measurement::failed(*reason);
    measured[trait].tolerance = rig->tolerance();
  }
  return measured;
}

}  // namespace

Fingerprint probe(Testbed& testbed, const std::vector<Trait>& traits,
                  const std::function<void(const std::vector<Trait>&)>& starting) {
  const auto wanted = [&](Trait trait) { return std::ranges::find(traits, trait) != traits.end(); };
  Fingerprint fingerprint;
  for (const Experiment& experiment : experiments()) {
    if (std::ranges::none_of(experiment.traits, wanted)) continue;
    if (starting) starting(experiment.traits);
    fingerprint.merge(perform(experiment, testbed));
  }
  mark_hidden(fingerprint);
  std::erase_if(fingerprint, [&](const auto& entry) { return !wanted(entry.first); });
  return fingerprint;
}

std::vector<Trait> all_traits(const Testbed& testbed) {
  std::vector<Trait> traits;
  for (const Declaration& declared : declarations()) {
    if (declared.probed && testbed.has(declared.role)) traits.push_back(declared.trait);
  }
  return traits;
}

}  // namespace rocelab
