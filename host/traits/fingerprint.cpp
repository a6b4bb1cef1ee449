#include "traits/fingerprint.hpp"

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
    if (std::optional<std::string> why = why_hidden(trait, value_of))
      measurement = Measurement::failed(std::move(*why), Absence::hidden);
  }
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
    if (measurement.value)
      personality.set(trait, value_for_model(trait, measurement, declaration(trait).reference));
  }
  for (const Mechanism& mechanism : mechanisms()) {
    if (mechanism.complete_twin != nullptr) mechanism.complete_twin(fingerprint, personality);
  }
  return personality;
}

}  // namespace rocelab
