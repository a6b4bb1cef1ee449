#include "traits/personality.hpp"

namespace rocelab {

Value Personality::operator[](Trait trait) const {
  if (const auto found = stated_.find(trait); found != stated_.end()) return found->second;
  const Declaration& declared = declaration(trait);
  return declared.derived ? declared.derived->value(*this) : declared.reference;
}

std::optional<Bytes> Personality::depth(Trait trait) const {
  const std::optional<Bytes> value = get<Bytes>(trait);
  const std::optional<Trait> base = declaration(trait).scales_with;
  if (!value || !base || is_set(trait)) return value;
  const Bytes reference = std::get<Bytes>(declaration(*base).reference);
  const Bytes actual = std::min(get<Bytes>(*base).value_or(reference), reference);
  return Bytes{value->count * actual.count / reference.count};
}

}  // namespace rocelab
