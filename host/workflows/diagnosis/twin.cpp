#include "workflows/diagnosis/twin.hpp"

#include <algorithm>

#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "traits/mechanism.hpp"

namespace rocelab {
namespace {

using namespace trait;

/// Null unless the trait was measured and has a value.
const Measurement* measurement_of(const DeviceUnderTest& dut, Trait trait) {
  const auto found = dut.traits.find(trait);
  return found != dut.traits.end() && found->second.value ? &found->second : nullptr;
}

/// Whether the measurement is consistent with `value`, within the trait's tolerance.
bool is_consistent(Trait trait, const Measurement& measurement, const Value& value) {
  return tolerance_of(trait, measurement.through_os).widen(measurement.interval).holds(value);
}

/// The default value of a threshold in a simulated switch with this `pfc_xoff`.
Value default_threshold(Trait threshold, const Value& xoff) {
  Personality personality;
  personality.set(switch_pfc_xoff, xoff);
  return personality.depth(threshold).value_or(Bytes());
}

/// Whether a threshold keeps its default proportion to `pfc_xoff`, both as measured and as
/// expected. The twin then leaves it unset, so that it moves with `pfc_xoff`.
bool follows_xoff(const DeviceUnderTest& dut, Trait trait) {
  const Measurement* const xoff = measurement_of(dut, switch_pfc_xoff);
  if (xoff == nullptr || declaration(trait).scales_with != Trait(switch_pfc_xoff)) return false;
  // The measurement of this threshold itself, if there is one.
  const Measurement* const own = measurement_of(dut, trait);
  // An unmeasured Kmax scales with `pfc_xoff` only if Kmin does.
  if (own == nullptr && trait == switch_ecn_kmax && !follows_xoff(dut, switch_ecn_kmin))
    return false;
  const Measurement as_expected = Measurement::exactly(restored_value(trait, dut.expected));
  return (own == nullptr ||
          is_consistent(trait, *own, default_threshold(trait, xoff->value.value_or(Beyond{})))) &&
         is_consistent(trait, as_expected,
                       default_threshold(trait, restored_value(switch_pfc_xoff, dut.expected)));
}

/// Whether the twin leaves the trait unset, so that it moves with the traits that it follows from.
bool follows_others(const DeviceUnderTest& dut, Trait trait) {
  if (!declaration(trait).derived) return follows_xoff(dut, trait);
  return measurement_of(dut, trait) == nullptr || follows_from_others(trait, dut.traits);
}

/// A wide spread may be a part of a delay's fault. So a restored delay gets only the least spread
/// of any, which is that of the device's ordinary jitter. A lone spread is not taken for that.
Duration least_spread(const Personality& twin) {
  std::vector<Duration> spreads;
  for (const Trait trait : all_traits()) {
    if (twin.spread(trait) > Duration::zero()) spreads.push_back(twin.spread(trait));
  }
  return spreads.size() < 2 ? Duration() : std::ranges::min(spreads);
}

/// Lets each mechanism mend the traits that contradict each other after a change.
void reconcile(Personality& twin) {
  for (const Mechanism& mechanism : mechanisms()) {
    if (mechanism.reconcile != nullptr) mechanism.reconcile(twin);
  }
}

/// Whether the trait has no expectation, or has only a limit, which it does not violate although
/// its value is above the range that is common in devices (`ordinary_up_to`), or `with_ordinary` is
/// set.
bool is_unconstrained(const DeviceUnderTest& dut, Trait trait, const Measurement& measurement,
                      bool with_ordinary) {
  const auto found = dut.expected.find(trait);
  if (found == dut.expected.end()) return true;
  const Expectation& expected = found->second;
  return expected.limit_source && (with_ordinary || measurement.value > expected.ordinary_up_to) &&
         judge(trait, measurement, expected) != Standing::deviates;
}

/// Calls `visit` with each unconstrained trait that has a measured value.
template <typename Visit>
void each_unconstrained_trait(const DeviceUnderTest& dut, bool with_ordinary, Visit visit) {
  for (const auto& [trait, measurement] : dut.traits) {
    if (measurement.value && is_unconstrained(dut, trait, measurement, with_ordinary) &&
        !follows_others(dut, trait))
      visit(trait, measurement);
  }
}

}  // namespace

std::string titles_of(std::span<const DeviceId> devices) {
  Words titles;
  for (const DeviceId& device : devices) titles.push_back("the " + device.title());
  return join(titles, " and ");
}

Value restored_value(Trait trait, const Profile& expected) {
  const Value& reference = declaration(trait).reference;
  const auto found = expected.find(trait);
  if (found == expected.end() || acceptable_range(trait, {}, found->second).holds(reference))
    return reference;
  return std::clamp(reference, found->second.range.low, found->second.range.high);
}

Personality twin_of(const DeviceUnderTest& dut) {
  Personality twin;
  for (const Declaration& declared : all_traits()) {
    const Trait trait = declared;
    if (declared.role != dut.id.role || follows_others(dut, trait)) continue;
    // Start from the expected value. The measured one replaces it only if it clearly differs.
    Value value = restored_value(trait, dut.expected);
    if (const Measurement* const found = measurement_of(dut, trait)) {
      const auto expectation = dut.expected.find(trait);
      const bool deviates = expectation != dut.expected.end() &&
                            judge(trait, *found, expectation->second) == Standing::deviates;
      // A coarse clock's interval may reach down to the expected value from far above it.
      const bool is_far_above = found->blurred && found->value && magnitude(value) &&
                                magnitude(*found->value) > 3 * magnitude(value).value_or(0);
      if (deviates || is_far_above || !is_consistent(trait, *found, value))
        value = value_for_model(trait, *found, value);
      twin.set_spread(trait, found->spread);
    }
    twin.set(trait, std::max(value, declared.range.low));
  }
  reconcile(twin);
  return twin;
}

TraitList assumed_traits(const DeviceUnderTest& dut) {
  TraitList traits;
  const Diagnosis diagnosis = diagnose(dut.traits, dut.expected);
  for (const Declaration& declared : all_traits()) {
    if (declared.role != dut.id.role) continue;
    const auto found = dut.traits.find(declared);
    if (found == dut.traits.end() || diagnosis.standings.at(declared) == Standing::undecided ||
        (found->second.is_bound() && diagnosis.standings.at(declared) != Standing::deviates) ||
        (!found->second.value && found->second.absence != Absence::hidden)) {
      traits.emplace_back(declared);
    }
  }
  return traits;
}

TwinSet with_changes(TwinSet twins, std::span<const Change> changes) {
  for (const Change& change : changes) {
    Personality& twin = twins[change.dut];
    twin.set(change.trait, change.to);
    twin.set_spread(change.trait, least_spread(twin));
  }
  for (Personality& personality : twins) reconcile(personality);
  return twins;
}

std::vector<Change> restorations(std::span<const DeviceUnderTest> duts) {
  std::vector<Change> changes;
  for (std::size_t index = 0; index < duts.size(); ++index) {
    const DeviceUnderTest& dut = duts[index];
    for (const Trait trait :
         diagnose(dut.traits, dut.expected).traits_that_are(Standing::deviates)) {
      const Value restored =
          std::max(restored_value(trait, dut.expected), declaration(trait).range.low);
      if (!follows_others(dut, trait)) changes.push_back({index, trait, restored});
    }
  }
  return changes;
}

std::vector<Change> peer_changes(std::span<const DeviceUnderTest> duts, std::size_t worse,
                                 std::size_t better) {
  const Personality worse_twin = twin_of(duts[worse]);
  const Personality better_twin = twin_of(duts[better]);
  std::vector<Change> changes;
  each_unconstrained_trait(duts[worse], /*with_ordinary=*/false,
                           [&](Trait trait, const Measurement& measurement) {
                             if (measurement_of(duts[better], trait) == nullptr ||
                                 is_consistent(trait, measurement, better_twin[trait]))
                               return;
                             if (worse_twin[trait] == declaration(trait).reference) {
                               changes.push_back({better, trait, worse_twin[trait], Basis::peer});
                             } else {
                               changes.push_back({worse, trait, better_twin[trait], Basis::peer});
                             }
                           });
  return changes;
}

std::vector<Change> reference_changes(std::span<const DeviceUnderTest> duts, bool with_ordinary) {
  std::vector<Change> changes;
  for (std::size_t index = 0; index < duts.size(); ++index) {
    each_unconstrained_trait(duts[index], with_ordinary,
                             [&](Trait trait, const Measurement& measurement) {
                               const Value& reference = declaration(trait).reference;
                               if (!is_consistent(trait, measurement, reference))
                                 changes.push_back({index, trait, reference, Basis::reference});
                             });
  }
  return changes;
}

}  // namespace rocelab
