#include "traits/fingerprint.hpp"

#include <algorithm>

#include "traits/mechanism.hpp"

namespace rocelab {

Words absence_names() {
  return {"invalid", "hidden", "unreachable", "unknown-behaviour", "wedged"};
}

void mark_hidden(Fingerprint& fingerprint) {
  const auto value_of = [&](Trait other) {
    const auto found = fingerprint.find(other);
    return found == fingerprint.end() ? std::nullopt : found->second.value;
  };
  for (auto& [trait, measurement] : fingerprint) {
    if (measurement.value) continue;
    if (std::optional<std::string> why = why_hidden(trait, value_of)) {
      measurement = {.absence = Absence::hidden,
                     .reason = std::move(*why),
                     .responses = std::move(measurement.responses)};
    }
  }
}

bool follows_from_others(Trait trait, const Fingerprint& fingerprint) {
  const std::optional<Derivation>& derived = declaration(trait).derived;
  const auto own = fingerprint.find(trait);
  if (!derived || own == fingerprint.end() || !own->second.value) return false;
  // The others are known only to within their intervals, so derive a value from each end of those.
  Personality from_lows;
  Personality from_highs;
  for (const Trait other : derived->from) {
    const auto found = fingerprint.find(other);
    if (found == fingerprint.end()) return false;
    const Measurement& measured = found->second;
    if (measured.is_absent(Absence::hidden)) continue;
    if (!measured.value) return false;
    from_lows.set(other, measured.interval.low);
    from_highs.set(other, measured.is_bound() ? measured.interval.low : measured.interval.high);
  }
  const auto [low, high] = std::minmax({from_lows[trait], from_highs[trait]});
  return tolerance_of(trait, own->second.through_os)
      .widen({low, high})
      .overlaps(own->second.interval);
}

Value value_for_model(Trait trait, const Measurement& measurement, const Value& usual) {
  const Value measured = measurement.value.value_or(usual);
  if (!measurement.is_bound()) return measured;
  if (measurement.interval.holds(usual)) return usual;
  return declaration(trait).range_includes_beyond ? Beyond{} : measured;
}

Personality personality_of(const Fingerprint& fingerprint) {
  Personality personality;
  for (const auto& [trait, measurement] : fingerprint) {
    if (measurement.value && !follows_from_others(trait, fingerprint))
      personality.set(trait, value_for_model(trait, measurement, declaration(trait).reference));
  }
  for (const Mechanism& mechanism : mechanisms()) {
    if (mechanism.complete_twin != nullptr) mechanism.complete_twin(fingerprint, personality);
  }
  return personality;
}

}  // namespace rocelab
