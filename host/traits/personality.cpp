#include "traits/personality.hpp"

#include "base/error.hpp"

namespace rocelab {

Personality::Personality() {
  for (const Declaration& declared : declarations()) values_.push_back(declared.reference);
}

void Personality::set(Trait trait, const Value& value) {
  values_[static_cast<std::size_t>(trait)] = value;
  stated_.insert(trait);
}

std::optional<Duration> Personality::host_reaction(Trait trait, Duration round_trip) const {
  const std::optional<Duration> wanted = get<Duration>(trait);
  if (!wanted || *wanted >= round_trip) return wanted;
  if (!states(trait)) return round_trip;
  throw RunError(
      "the host times {}, and cannot keep {} with this engine's round trip; use {} or more, or "
      "--engine model",
      name_of(trait), to_text(*wanted), to_text(round_trip));
}

std::optional<Bytes> Personality::depth(Trait trait) const {
  const std::optional<Bytes> value = get<Bytes>(trait);
  const std::optional<Bytes> xoff = get<Bytes>(Trait::switch_pfc_xoff);
  if (!value || !xoff || states(trait) || trait == Trait::switch_pfc_xoff) return value;
  const Bytes reference = std::get<Bytes>(declaration(Trait::switch_pfc_xoff).reference);
  return Bytes{value->count * std::min(*xoff, reference).count / reference.count};
}

}  // namespace rocelab
