#include "probing/probe.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "probing/path_delay.hpp"
#include "probing/validity.hpp"

namespace rocelab {
namespace {

/// Gives every trait of the experiment the same `failure`, a Measurement that has no value.
Fingerprint all_null(const Experiment& experiment, const Measurement& failure) {
  Fingerprint measured;
  for (const Trait trait : experiment.traits) measured[trait] = failure;
  return measured;
}

/// Thrown when the DUT has used another path MTU than its QPs were set to.
struct UsesOtherMtu : std::exception {
  explicit UsesOtherMtu(std::uint32_t seen) : mtu(seen) {}
  std::uint32_t mtu;
};

/// Runs an experiment on one cabling, and then rejects the results that interfering traffic or the
/// tester's own timing made unreliable.
Fingerprint perform_on(const Cabling& cabling, const Experiment& experiment, Testbed& testbed,
                       const ProbeOptions& options) {
  const Role role = cabling.seats.front().role;
  const std::unique_ptr<Rig> rig = testbed.cable(cabling);
  const Capabilities& bench = rig->capabilities();
  // Without a direct cable, no port is watched for interference. Other traffic is expected on a
  // shared switch, and `measure_path` allows for it.
  const std::size_t ports = role == Role::network_switch ? 2 : 1;
  const Interference interference(*rig, bench.direct_cable ? ports : 0);
  Fingerprint measured;
  try {
    for (const Need need : experiment.needs) require(*rig, need);
    if (!bench.direct_cable) rig->set_path(measure_path(*rig, role));
    measured = experiment.perform(*rig);
  } catch (const NoPath&) {
    throw;
  } catch (const NeedsSlowEgress& why) {
    // `perform` catches this, and recables a simulated bench with a slower egress link.
    if (!cabling.slow_egress && !bench.fixed_cabling) throw;
    measured = all_null(experiment, why.measurement());
  } catch (const Unmeasurable& why) {
    measured = all_null(experiment, why.measurement());
  }
  if (options.took) options.took(rig->loop().now().time_since_epoch());
  // The MTU that is tried only grows, so the repetitions come to an end.
  if (const auto mtu = rig->other_mtu(); mtu && *mtu > cabling.fixed_mtu.value_or(0))
    throw UsesOtherMtu(*mtu);
  if (const auto reason = rig->invalidity())
    return all_null(experiment, Measurement::failed(*reason));
  const TesterTiming timing{rig->port(0).resolution(), !bench.precise_timestamps,
                            rig->max_lateness()};
  for (const Trait trait : experiment.traits) {
    Measurement& measurement = measured[trait];
    if (const auto reason = interference.reason_against(trait, measurement))
      measurement = Measurement::failed(*reason);
    // A response curve's bands already allow for the tester's timing.
    std::vector<ResponseCurve> responses = std::move(measurement.responses);
    measurement = allow_for_timing(trait, std::move(measurement), timing);
    measurement.responses = std::move(responses);
  }
  return measured;
}

/// The path MTU of each role's DUT that has been seen to use only one.
using FixedMtus = std::map<Role, std::optional<std::uint32_t>>;

/// Runs an experiment, and repeats it if it needs a slower egress link or the DUT's own MTU. The
/// `earlier` results tell a switch that has stopped forwarding from one that never forwarded.
Fingerprint perform(const Experiment& experiment, Testbed& testbed, const ProbeOptions& options,
                    const Fingerprint& earlier, FixedMtus& fixed_mtus) {
  const Role role = declaration(experiment.traits.front()).role;
  Cabling cabling = Cabling::alone(role, options.device);
  try {
    while (true) {
      try {
        cabling.fixed_mtu = fixed_mtus[role];
        return perform_on(cabling, experiment, testbed, options);
      } catch (const NeedsSlowEgress&) {
        cabling.slow_egress = true;
      } catch (const UsesOtherMtu& other) {
        fixed_mtus[role] = other.mtu;
      }
    }
  } catch (const NoPath& why) {
    const auto has_value = [](const auto& entry) { return entry.second.value.has_value(); };
    if (std::ranges::none_of(earlier, has_value)) return all_null(experiment, why.measurement());
    return all_null(experiment,
                    Wedged("the switch forwarded frames at first, and then none").measurement());
  } catch (const Unreachable& why) {
    return all_null(experiment, Measurement::failed(fmt::format("skipped: {}", why.what()),
                                                    Absence::unreachable));
  }
}

/// Returns the traits whose values may explain why some of `traits` have none. For example, a
/// `retry_count` of 0 explains a missing `ack_timeout`.
TraitList hiding_traits(const Fingerprint& fingerprint, const TraitList& traits) {
  TraitList hiders;
  for (const Trait trait : traits) {
    const auto found = fingerprint.find(trait);
    if (found == fingerprint.end() || found->second.value) continue;
    for (const Hiding& rule : declaration(trait).hidden)
      hiders.insert(hiders.end(), rule.by.begin(), rule.by.end());
  }
  return hiders;
}

bool is_among(Trait trait, const TraitList& traits) {
  return std::ranges::find(traits, trait) != traits.end();
}

}  // namespace

std::vector<Experiment> experiments_for(const TraitList& traits) {
  std::vector<Experiment> chosen;
  for (const std::vector<Experiment>& of_mechanism : experiments()) {
    for (const Experiment& experiment : of_mechanism) {
      if (std::ranges::find_first_of(experiment.traits, traits) != experiment.traits.end())
        chosen.push_back(experiment);
    }
  }
  std::ranges::sort(chosen, {}, [](const Experiment& one) { return one.traits.front(); });
  return chosen;
}

Fingerprint probe(Testbed& testbed, const TraitList& traits, const ProbeOptions& options) {
  Fingerprint fingerprint = options.known;
  FixedMtus fixed_mtus;
  const auto measure = [&](const TraitList& wanted) {
    const auto missing = [&](Trait trait) {
      return is_among(trait, wanted) && !fingerprint.contains(trait);
    };
    for (const Experiment& experiment : experiments_for(wanted)) {
      if (std::ranges::none_of(experiment.traits, missing)) continue;
      if (options.starting) options.starting(experiment.traits);
      Fingerprint measured = perform(experiment, testbed, options, fingerprint, fixed_mtus);
      if (options.measured) options.measured(measured);
      fingerprint.merge(measured);
    }
  };
  measure(traits);
  mark_hidden(fingerprint);
  measure(hiding_traits(fingerprint, traits));
  mark_hidden(fingerprint);
  std::erase_if(fingerprint, [&](const auto& entry) { return !is_among(entry.first, traits); });
  return fingerprint;
}

TraitList traits_of(const Testbed& testbed) {
  TraitList traits;
  for (const Declaration& declared : all_traits()) {
    if (testbed.has(declared.role)) traits.emplace_back(declared);
  }
  return traits;
}

}  // namespace rocelab
