#include "probes/probe.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "probes/experiments.hpp"
#include "probes/path.hpp"
#include "probes/validity.hpp"

namespace rocelab {
namespace {

Fingerprint all_as(const Experiment& experiment, const Measurement& absent) {
  Fingerprint measured;
  for (const Trait trait : experiment.traits) measured[trait] = absent;
  return measured;
}

Fingerprint perform_on(const Cabling& cabling, const Experiment& experiment, Testbed& testbed,
                       const ProbeOptions& options) {
  const Role role = cabling.seats.front().role;
  const std::unique_ptr<Rig> rig = testbed.cable(cabling);
  // In place, other traffic is expected, and is allowed for as part of the path.
  const bool in_place = rig->network().in_place;
  const Interference interference(*rig, in_place ? 0 : role == Role::network_switch ? 2 : 1);
  Fingerprint measured;
  try {
    if (in_place) rig->set_path(measure_path(*rig, role));
    measured = experiment.perform(*rig);
  } catch (const NoPath&) {
    throw;
  } catch (const NeedsSlowExit& why) {
    if (!cabling.slow_exit && !rig->live()) throw;
    measured = all_as(experiment, why.measurement());
  } catch (const Unmeasurable& why) {
    measured = all_as(experiment, why.measurement());
  }
  if (options.took) options.took(rig->loop().now().time_since_epoch());
  for (const auto& reason : {interference.reason(), rig->invalidity()}) {
    if (reason) measured = all_as(experiment, Measurement::failed(*reason));
  }
  const Timekeeping kept{rig->port(0).resolution(), rig->through_os(), rig->most_lateness()};
  for (const Trait trait : experiment.traits)
    measured[trait] = vetted(trait, measured[trait], kept);
  return measured;
}

Fingerprint perform(const Experiment& experiment, Testbed& testbed, const ProbeOptions& options,
                    const Fingerprint& earlier) {
  Cabling cabling = Cabling::alone(declaration(experiment.traits.front()).role, options.device);
  try {
    try {
      return perform_on(cabling, experiment, testbed, options);
    } catch (const NeedsSlowExit&) {
      cabling.slow_exit = true;
      return perform_on(cabling, experiment, testbed, options);
    }
  } catch (const NoPath& why) {
    const auto has_value = [](const auto& entry) { return entry.second.value.has_value(); };
    if (std::ranges::none_of(earlier, has_value)) return all_as(experiment, why.measurement());
    return all_as(experiment,
                  Wedged("the switch forwarded frames at first, and then none").measurement());
  } catch (const Unreachable& why) {
    return all_as(experiment, Measurement::failed(fmt::format("skipped: {}", why.what()),
                                                  Absence::unreachable));
  }
}

/// Those that may explain why some of `traits` have no value.
std::vector<Trait> possible_hiders(const Fingerprint& fingerprint,
                                   const std::vector<Trait>& traits) {
  std::vector<Trait> hiders;
  for (const Trait trait : traits) {
    const auto found = fingerprint.find(trait);
    if (found == fingerprint.end() || found->second.value) continue;
    for (const Hiding& rule : declaration(trait).hidden)
      hiders.insert(hiders.end(), rule.by.begin(), rule.by.end());
  }
  return hiders;
}

bool is_among(Trait trait, const std::vector<Trait>& traits) {
  return std::ranges::find(traits, trait) != traits.end();
}

}  // namespace

Fingerprint probe(Testbed& testbed, const std::vector<Trait>& traits, const ProbeOptions& options) {
  Fingerprint fingerprint = options.known;
  const auto measure = [&](const std::vector<Trait>& wanted) {
    const auto missing = [&](Trait trait) {
      return is_among(trait, wanted) && !fingerprint.contains(trait);
    };
    for (const Experiment& experiment : experiments()) {
      if (std::ranges::none_of(experiment.traits, missing)) continue;
      if (options.starting) options.starting(experiment.traits);
      Fingerprint measured = perform(experiment, testbed, options, fingerprint);
      if (options.measured) options.measured(measured);
      fingerprint.merge(measured);
    }
  };
  measure(traits);
  mark_hidden(fingerprint);
  measure(possible_hiders(fingerprint, traits));
  mark_hidden(fingerprint);
  std::erase_if(fingerprint, [&](const auto& entry) { return !is_among(entry.first, traits); });
  return fingerprint;
}

std::vector<Trait> all_traits(const Testbed& testbed) {
  std::vector<Trait> traits;
  for (const Declaration& declared : declarations()) {
    if (testbed.has(declared.role)) traits.push_back(declared.trait);
  }
  return traits;
}

}  // namespace rocelab
