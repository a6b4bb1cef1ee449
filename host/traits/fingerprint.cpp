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
  // A ramp whose end is hidden goes on to the full buffer.
  const auto kmax = fingerprint.find(Trait::switch_ecn_kmax);
  const std::optional<Bytes> kmin = personality.get<Bytes>(Trait::switch_ecn_kmin);
  const std::optional<Bytes> xoff = personality.get<Bytes>(Trait::switch_pfc_xoff);
  if (kmin && xoff && kmax != fingerprint.end() && kmax->second.lacks_for(Absence::hidden))
    personality.set(Trait::switch_ecn_kmax, std::max(*kmin, *xoff));
  // A ramp that was not reached has the reference's end, which must not shrink with `pfc_xoff`.
  if (kmin && kmax != fingerprint.end() && kmax->second.lacks_for(Absence::unreachable))
    personality.set(Trait::switch_ecn_kmax,
                    std::max<Value>(*kmin, declaration(Trait::switch_ecn_kmax).reference));
  return personality;
}

}  // namespace rocelab
