#include "traits/fingerprint.hpp"

namespace rocelab {

Words absence_names() {
  return {"invalid", "hidden", "unreachable", "unknown-behaviour", "wedged"};
}

void mark_hidden(Fingerprint& fingerprint) {
  const auto value_of = [&](Trait hider) {
    const auto found = fingerprint.find(hider);
    return found == fingerprint.end() ? std::nullopt : found->second.value;
  };
  for (auto& [trait, measurement] : fingerprint) {
    if (measurement.value) continue;
    if (std::optional<std::string> why = hiding_of(trait, value_of))
      measurement = Measurement::failed(std::move(*why), Absence::hidden);
  }
}

Personality personality_of(const Fingerprint& fingerprint) {
  Personality personality;
  for (const auto& [trait, measurement] : fingerprint) {
    if (measurement.value) personality.set(trait, *measurement.value);
  }
  return personality;
}

}  // namespace rocelab
