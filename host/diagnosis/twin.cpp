#include "diagnosis/twin.hpp"

#include <algorithm>

namespace rocelab {
namespace {

using enum Trait;

constexpr std::array scaling_depths{switch_ecn_kmin, switch_ecn_kmax, switch_pfc_xon};

const Measurement* measured(const Patient& patient, Trait trait) {
  const auto found = patient.traits.find(trait);
  return found != patient.traits.end() && found->second.value ? &found->second : nullptr;
}

bool may_be(Trait trait, const Measurement& measurement, const Value& value) {
  return tolerance_of(trait, measurement.through_os).widen(measurement.interval).holds(value);
}

/// The depth that a simulated switch has with this `pfc_xoff`, unless it is told another.
Value scaled(Trait depth, const Value& xoff) {
  Personality personality;
  personality.set(switch_pfc_xoff, xoff);
  return personality.depth(depth).value_or(Bytes());
}

bool follows_xoff(const Patient& patient, Trait trait) {
  const Measurement* const xoff = measured(patient, switch_pfc_xoff);
  if (xoff == nullptr || std::ranges::count(scaling_depths, trait) == 0) return false;
  const Measurement* const own = measured(patient, trait);
  // The top of a marking curve that was not reached lies wherever the curve's foot does.
  if (own == nullptr && trait == switch_ecn_kmax && !follows_xoff(patient, switch_ecn_kmin))
    return false;
  const Measurement should = Measurement::exactly(restored_value(trait, patient.expected));
  return (own == nullptr || may_be(trait, *own, scaled(trait, xoff->value.value_or(Beyond{})))) &&
         may_be(trait, should, scaled(trait, restored_value(switch_pfc_xoff, patient.expected)));
}

/// A switch's depths must stay in order when one of them moves.
void keep_order(Personality& personality) {
  const auto depth = [&](Trait trait) { return personality.depth(trait); };
  if (const auto kmin = depth(switch_ecn_kmin); kmin && kmin > depth(switch_ecn_kmax))
    personality.set(switch_ecn_kmax, *kmin);
  if (const auto xoff = depth(switch_pfc_xoff); xoff && depth(switch_pfc_xon) >= xoff)
    personality.set(switch_pfc_xon, Bytes{xoff->count / 20 * 19});
}

/// Whether nothing is expected of a trait; or only that it keep within a limit, which it does with
/// a value that is out of the ordinary.
bool is_free(const Patient& patient, Trait trait, const Measurement& measurement) {
  const auto found = patient.expected.find(trait);
  if (found == patient.expected.end()) return true;
  const Expectation& expected = found->second;
  return expected.limit_source && measurement.value > expected.ordinary_up_to &&
         judge(trait, measurement, expected) != Standing::deviates;
}

/// Calls `visit` with each such trait that has a value.
template <typename Visit>
void each_free_trait(const Patient& patient, Visit visit) {
  for (const auto& [trait, measurement] : patient.traits) {
    if (measurement.value && is_free(patient, trait, measurement) && !follows_xoff(patient, trait))
      visit(trait, measurement);
  }
}

}  // namespace

Value restored_value(Trait trait, const Profile& expected) {
  const Value& reference = declaration(trait).reference;
  const auto found = expected.find(trait);
  if (found == expected.end() || acceptable_range(trait, {}, found->second).holds(reference))
    return reference;
  return std::clamp(reference, found->second.range.low, found->second.range.high);
}

Personality twin_of(const Patient& patient) {
  Personality twin;
  for (const Declaration& declared : declarations()) {
    const Trait trait = declared.trait;
    if (declared.role != patient.id.role || follows_xoff(patient, trait)) continue;
    Value value = restored_value(trait, patient.expected);
    if (const Measurement* const found = measured(patient, trait)) {
      const auto expectation = patient.expected.find(trait);
      const bool deviates = expectation != patient.expected.end() &&
                            judge(trait, *found, expectation->second) == Standing::deviates;
      if (deviates || !may_be(trait, *found, value)) value = value_for_model(trait, *found, value);
    }
    twin.set(trait, std::max(value, declared.range.low));
  }
  keep_order(twin);
  return twin;
}

std::vector<Trait> assumed_traits(const Patient& patient) {
  std::vector<Trait> traits;
  const Diagnosis diagnosis = diagnose(patient.traits, patient.expected);
  for (const Declaration& declared : declarations()) {
    if (declared.role != patient.id.role) continue;
    const auto found = patient.traits.find(declared.trait);
    if (found == patient.traits.end() ||
        diagnosis.standings.at(declared.trait) == Standing::undecided ||
        (found->second.is_bound() &&
         diagnosis.standings.at(declared.trait) != Standing::deviates) ||
        (!found->second.value && found->second.absence != Absence::hidden)) {
      traits.push_back(declared.trait);
    }
  }
  return traits;
}

Cast changed(Cast cast, std::span<const Change> changes) {
  for (const Change& change : changes) cast[change.patient].set(change.trait, change.to);
  for (Personality& personality : cast) keep_order(personality);
  return cast;
}

std::vector<Change> restorations(std::span<const Patient> patients) {
  std::vector<Change> changes;
  for (std::size_t index = 0; index < patients.size(); ++index) {
    const Patient& patient = patients[index];
    for (const Trait trait :
         diagnose(patient.traits, patient.expected).traits_that_are(Standing::deviates)) {
      const Value restored =
          std::max(restored_value(trait, patient.expected), declaration(trait).range.low);
      if (!follows_xoff(patient, trait)) changes.push_back({index, trait, restored});
    }
  }
  return changes;
}

std::vector<Change> swaps(std::span<const Patient> patients, std::size_t worse,
                          std::size_t better) {
  const Personality worse_twin = twin_of(patients[worse]);
  const Personality better_twin = twin_of(patients[better]);
  std::vector<Change> changes;
  each_free_trait(patients[worse], [&](Trait trait, const Measurement& measurement) {
    if (measured(patients[better], trait) == nullptr ||
        may_be(trait, measurement, better_twin[trait]))
      return;
    if (worse_twin[trait] == declaration(trait).reference) {
      changes.push_back({better, trait, worse_twin[trait], Basis::peer});
    } else {
      changes.push_back({worse, trait, better_twin[trait], Basis::peer});
    }
  });
  return changes;
}

std::vector<Change> advice(std::span<const Patient> patients) {
  std::vector<Change> changes;
  for (std::size_t index = 0; index < patients.size(); ++index) {
    each_free_trait(patients[index], [&](Trait trait, const Measurement& measurement) {
      const Value& reference = declaration(trait).reference;
      if (!may_be(trait, measurement, reference))
        changes.push_back({index, trait, reference, Basis::reference});
    });
  }
  return changes;
}

}  // namespace rocelab
