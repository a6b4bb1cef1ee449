#include "traits/mechanism.hpp"

#include <algorithm>

namespace rocelab {
namespace {

TraitList collect_traits() {
  std::vector<Mechanism> ordered = mechanisms();
  std::ranges::stable_sort(ordered, {}, &Mechanism::order);
  TraitList traits;
  for (const Mechanism& mechanism : ordered)
    traits.insert(traits.end(), mechanism.traits.begin(), mechanism.traits.end());
  std::ranges::stable_sort(traits, {}, [](Trait trait) { return declaration(trait).role; });
  for (std::size_t index = 0; index < traits.size(); ++index)
    declaration(traits[index]).position.index = index;
  return traits;
}

}  // namespace

std::span<const Trait> all_traits() {
  static const TraitList traits = collect_traits();
  return traits;
}

std::strong_ordering Trait::operator<=>(Trait other) const {
  all_traits();  // The first call assigns the positions.
  return declared_->position.index <=> other.declared_->position.index;
}

}  // namespace rocelab
