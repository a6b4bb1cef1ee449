#pragma once

#include <cmath>

#include "common/random.hpp"
#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "traits/personality.hpp"

// Devices with traits drawn from the ranges that probes must cover.
namespace rocelab::test {

/// A simulated switch can be given more than a probe must cover. Its depths depend on each other.
inline Range probed_range(Trait trait, const Personality& so_far) {
  using namespace trait;
  const auto kb = [](std::uint64_t count) { return Bytes{count * 1000}; };
  const Bytes xoff = so_far.get<Bytes>(switch_pfc_xoff).value_or(kb(2000));
  const Bytes kmin = so_far.get<Bytes>(switch_ecn_kmin).value_or(kb(20));
  const std::map<Trait, Range> narrower{
      {switch_pfc_xoff, {kb(50), kb(16'000)}},
      {switch_pfc_xon, {Bytes{xoff.count / 2}, Bytes{xoff.count / 20 * 19}}},
      {switch_ecn_kmin, {kb(20), std::min(kb(1000), Bytes{xoff.count / 2})}},
      {switch_ecn_kmax, {Bytes{kmin.count / 2 * 3}, xoff}},
      {switch_ecn_pmax, {Share{0.05}, Share{1}}}};
  return narrower.contains(trait) ? narrower.at(trait) : declaration(trait).range;
}

/// Spread evenly over the orders of magnitude, of which a range from zero has six. One draw in four
/// is an end of the range.
inline Value draw(Trait trait, const Range& range, Random& random) {
  const Declaration& declared = declaration(trait);
  if (declared.range_includes_beyond && random.between(0, 7) == 0) return Beyond{};
  if (has_type<ChoiceSet>(trait))
    return ChoiceSet{static_cast<std::uint32_t>(random.next() % (1U << declared.choices.size()))};
  if (has_type<Choice>(trait)) return Choice{random.next() % declared.choices.size()};
  if (std::holds_alternative<Dscps>(range.low)) {
    Dscps dscps;
    for (std::int64_t left = random.between(0, 4); left > 0; --left)
      dscps.bits |= std::uint64_t{1} << random.between(0, 63);
    return dscps;
  }
  const std::optional<double> high = magnitude(range.high);
  if (!high || random.between(0, 3) == 0) return random.between(0, 1) == 0 ? range.low : range.high;
  const bool count = std::holds_alternative<Count>(range.low);
  const double low = std::max(magnitude(range.low).value_or(0), count ? 1 : *high / 1e6);
  const double share = static_cast<double>(random.between(0, 10'000)) / 10'000;
  return with_magnitude(range.low, low * std::pow(*high / low, share));
}

/// Gives each of a role's traits the value that `choose(trait, range)` picks.
template <typename Choose>
Personality personality_with(Role role, Choose choose) {
  Personality personality;
  const auto give = [&](Trait trait) {
    personality.set(trait, choose(trait, probed_range(trait, personality)));
  };
  if (role == Role::network_switch) give(trait::switch_pfc_xoff);
  for (const Declaration& declared : all_traits()) {
    if (declared.role == role && !personality.is_set(declared)) give(declared);
  }
  return personality;
}

inline Personality drawn_personality(Role role, Random& random) {
  return personality_with(
      role, [&](Trait trait, const Range& range) { return draw(trait, range, random); });
}

}  // namespace rocelab::test
