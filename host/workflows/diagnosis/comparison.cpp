#include "workflows/diagnosis/comparison.hpp"

#include <algorithm>

#include "workflows/diagnosis/assessment.hpp"
#include "workflows/diagnosis/curves.hpp"
#include "workflows/diagnosis/responses.hpp"

namespace rocelab {
namespace {

/// One device's records in A and in B. Either is null if that survey lacks the device.
using Pair = std::array<const DeviceRecord*, 2>;

Relation relate_values(Trait trait, const Measurement& a, const Measurement& b) {
  const auto against = [&](const Measurement& one, const Measurement& other) {
    return judge(trait, one, profile_of({{trait, other}}).at(trait));
  };
  const std::array standings{against(a, b), against(b, a)};
  // Tolerances grow with the value, so judge both ways: the values differ only if both judgements
  // say so.
  if (std::ranges::count(standings, Standing::deviates) == 2) return Relation::differs;
  if (std::ranges::count(standings, Standing::unjudged) == 2) return Relation::neither;
  return std::ranges::count(standings, Standing::undecided) > 0 ? Relation::undecided
                                                                : Relation::same;
}

/// Relates two measurements that have no value, and whose responses do not differ.
Relation relate_absences(const Measurement& a, const Measurement& b) {
  if (!a.responses.empty() && !b.responses.empty()) return Relation::same;
  if (a.is_absent(Absence::unknown_behaviour) && b.is_absent(Absence::unknown_behaviour)) {
    const CurveMatch match = match_curves(a, b);
    return match == CurveMatch::agree    ? Relation::same
           : match == CurveMatch::differ ? Relation::differs
                                         : Relation::undecided;
  }
  const bool failed = a.absence == Absence::invalid || a.absence == Absence::wedged;
  return a.absence == b.absence && !failed ? Relation::neither : Relation::undecided;
}

std::vector<Pair> pair_devices(const Survey& a, const Survey& b) {
  std::vector<Pair> pairs;
  for (const Role role : all_roles) {
    const bool is_only_one = a.names(role).size() == 1;
    std::vector<const DeviceRecord*> paired_in_b;
    for (const DeviceRecord& device : a.devices) {
      if (device.id.role != role) continue;
      paired_in_b.push_back(is_only_one ? b.counterpart(device.id) : b.find(device.id));
      pairs.push_back({&device, paired_in_b.back()});
    }
    for (const DeviceRecord& device : b.devices) {
      if (device.id.role == role && std::ranges::count(paired_in_b, &device) == 0)
        pairs.push_back({nullptr, &device});
    }
  }
  return pairs;
}

const DeviceId& id_of(const Pair& pair) { return pair[pair[0] != nullptr ? 0 : 1]->id; }

void compare_traits(const Pair& pair, Comparison& comparison) {
  for (const Declaration& declared : all_traits()) {
    Comparison::Row row{name_of(declared), id_of(pair), declared};
    std::array<const Measurement*, 2> sides{};
    for (std::size_t side = 0; side < 2; ++side) {
      if (pair[side] == nullptr || !pair[side]->traits.contains(declared)) continue;
      sides[side] = &pair[side]->traits.at(declared);
      row.measurements[side] = *sides[side];
      row.texts[side] = to_text(declared, *sides[side]);
    }
    if (sides[0] == nullptr && sides[1] == nullptr) continue;
    row.relation = relate(declared, sides[0], sides[1]);
    comparison.rows.push_back(std::move(row));
  }
}

void compare_hosts(const Pair& pair, Comparison& comparison) {
  if (pair[0] == nullptr || pair[1] == nullptr) return;
  std::map<std::string, std::array<std::string, 2>> facts;
  std::map<std::string, std::array<std::string, 2>> changes;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const auto& [name, text] : pair[side]->host.facts) facts[name][side] = text;
    for (const auto& [name, change] : pair[side]->host.counter_changes)
      changes[name][side] = fmt::format("{:+}", change);
  }
  for (const auto& all : {facts, changes}) {
    for (const auto& [name, texts] : all) {
      if (texts[0] != texts[1]) comparison.hosts.push_back({id_of(pair), name, texts});
    }
  }
}

Relation relate(const ScenarioRecord* a, const ScenarioRecord* b) {
  if (a == nullptr || b == nullptr) return a != nullptr ? Relation::only_a : Relation::only_b;
  if (a->ending == Ending::invalid || b->ending == Ending::invalid) return Relation::undecided;
  if (a->ending == Ending::skipped)
    return b->ending == Ending::skipped ? Relation::neither : Relation::only_b;
  if (b->ending == Ending::skipped) return Relation::only_a;
  // Different digests mean different scenarios, whose results need not agree.
  if (a->ending != b->ending || a->answer != b->answer)
    return a->digest == b->digest ? Relation::differs : Relation::undecided;
  if (!a->goodput || !b->goodput || a->digest != b->digest) return Relation::same;
  const auto [low, high] = std::minmax(a->goodput->bits_per_second, b->goodput->bits_per_second);
  return static_cast<double>(low) < (1 - goodput_tolerance) * static_cast<double>(high)
             ? Relation::differs
             : Relation::same;
}

std::string scenario_text(const ScenarioRecord* record) {
  if (record == nullptr) return "";
  if (!record->answer.empty()) return record->answer;
  return ending_names()[static_cast<std::size_t>(record->ending)] +
         (record->goodput ? " at " + to_text(*record->goodput) : "");
}

/// Adds a row for each scenario that either survey ran on `devices`. An entry of `devices` is null
/// if that survey lacks the device. If both are null, the user's own scenarios are compared.
void compare_scenarios(const std::array<const Survey*, 2>& surveys, const Pair& devices,
                       Comparison& comparison) {
  const bool is_user = devices[0] == nullptr && devices[1] == nullptr;
  std::map<std::string, std::array<const ScenarioRecord*, 2>> records;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const ScenarioRecord& record : surveys[side]->scenarios) {
      if (is_user ? !record.device : devices[side] != nullptr && record.device == devices[side]->id)
        records[record.name][side] = &record;
    }
  }
  for (const auto& [name, sides] : records) {
    comparison.rows.push_back({.name = name,
                               .device = is_user ? std::nullopt : std::optional(id_of(devices)),
                               .texts = {scenario_text(sides[0]), scenario_text(sides[1])},
                               .relation = relate(sides[0], sides[1])});
  }
}

}  // namespace

Relation relate(Trait trait, const Measurement* a, const Measurement* b) {
  if (a == nullptr || b == nullptr) return a != nullptr ? Relation::only_a : Relation::only_b;
  if (response_difference(a->responses, b->responses)) return Relation::differs;
  if (a->value && b->value) return relate_values(trait, *a, *b);
  if (!a->value && !b->value) return relate_absences(*a, *b);
  // Exactly one survey has a value. The other's reason for having none decides.
  switch ((a->value ? b : a)->absence) {
    case Absence::hidden:
    case Absence::unreachable: return a->value ? Relation::only_a : Relation::only_b;
    case Absence::unknown_behaviour:
    case Absence::wedged: return Relation::differs;
    case Absence::invalid: break;
  }
  return Relation::undecided;
}

std::size_t Comparison::count(Relation relation) const {
  return static_cast<std::size_t>(std::ranges::count(rows, relation, &Row::relation));
}

Relation Comparison::overall() const {
  if (count(Relation::differs) > 0) return Relation::differs;
  return count(Relation::undecided) == 0 && count(Relation::same) > 0 ? Relation::same
                                                                      : Relation::undecided;
}

Comparison compare(const Survey& a, const Survey& b) {
  Comparison comparison;
  for (const Pair& pair : pair_devices(a, b)) {
    compare_traits(pair, comparison);
    compare_scenarios({&a, &b}, pair, comparison);
    compare_hosts(pair, comparison);
  }
  compare_scenarios({&a, &b}, {}, comparison);
  return comparison;
}

}  // namespace rocelab
