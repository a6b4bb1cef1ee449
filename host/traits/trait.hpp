#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "common/text.hpp"
#include "traits/value.hpp"

namespace rocelab {

/// The order is that of the path, and is also the order in which results list the roles.
enum class Role : std::uint8_t { sender, network_switch, receiver };

inline constexpr std::array all_roles{Role::sender, Role::network_switch, Role::receiver};

std::string name_of(Role role);

struct Declaration;
class Personality;

/// One named, measurable behaviour of a role, such as `receiver.cnp_interval`. A Trait is a handle
/// to a Declaration in a mechanism's folder, so `trait::receiver_cnp_interval` converts to one.
/// Traits sort in the order of `all_traits`.
class Trait {
 public:
  Trait() = default;
  constexpr Trait(const Declaration& declared) : declared_(&declared) {}
  constexpr operator const Declaration&() const { return *declared_; }

  friend bool operator==(Trait one, Trait other) { return one.declared_ == other.declared_; }
  std::strong_ordering operator<=>(Trait other) const;

 private:
  const Declaration* declared_ = nullptr;
};

using TraitList = std::vector<Trait>;

/// A rule by which other traits make one unobservable. For example, a sender that never retries
/// shows no retransmission timeout. `holds` is given the values of the traits in `by`.
struct Hiding {
  TraitList by;
  std::function<bool(std::span<const Value>)> holds;
};

/// A rule by which a trait usually follows from others. For example, the time until a sender gives
/// up is the sum of its timeouts. `value` reads only the traits in `from`.
struct Derivation {
  TraitList from;
  Value (*value)(const Personality& device) = nullptr;
};

/// Everything that rocelab knows about one trait. Bench keys, profiles, reports and the manual's
/// table of traits all follow from it.
struct Declaration {
  /// A vendor's name for the trait, which a bench may use as a key. A bare number is in `unit`.
  struct Alias {
    std::string_view key;
    std::string_view unit;
  };
  /// The trait's index in `all_traits`. It cannot be copied, since a Trait points to the original.
  struct Position {
    Position() = default;
    Position(const Position&) = delete;
    mutable std::size_t index = 0;
  };

  Role role;
  std::string_view key;
  /// A phrase that completes the sentence "The trait is ...". In it, "it" is the device.
  std::string_view meaning;
  /// The value that a simulated device has by default.
  Value reference;
  /// The values that a simulated device may be given, and so those that a probe must cover.
  Range range;
  /// Whether `never` or `unlimited` is also a valid value.
  bool range_includes_beyond = false;
  /// The names of the values, for a trait whose type is Choice or ChoiceSet.
  Words choices;
  /// The trait is unobservable whenever one of these rules applies.
  std::vector<Hiding> hidden;
  /// The value of a simulated device that does not state the trait, in place of `reference`. A
  /// measured value that follows this rule is no deviation of its own.
  std::optional<Derivation> derived;
  /// How far a measurement may be from an expected value. The default demands an exact match.
  Tolerance tolerance{0, Count()};
  /// The tolerance when frames pass through an operating system. The default is
  /// `tolerance.through_os()`.
  std::optional<Tolerance> tolerance_through_os;
  /// For a queue depth: if the named trait is set below its reference, this trait's default shrinks
  /// in the same proportion. For example, halving `pfc_xoff` halves the default `pfc_xon`.
  std::optional<Trait> scales_with;
  /// The trait whose response curves also show this behaviour. Against a baseline, those curves
  /// decide if this trait's own measurement cannot.
  std::optional<Trait> responses_in;
  /// Whether `qualify --quick` measures the trait. Set it only if the experiment is short on every
  /// engine.
  bool quick = false;
  /// If true, a scenario cannot set this trait for the tester, whose RTL cannot emulate it.
  bool simulated_only = false;
  /// When the tester plays this delay, its host times it, so it is never below the round trip from
  /// the engine to the host.
  bool timed_by_host = false;
  std::optional<Alias> alias;
  /// The setting of a real device that controls the trait. A verdict's advice names it.
  std::string_view vendor_setting;
  Position position{};
};

inline const Declaration& declaration(Trait trait) { return trait; }

/// Whether the trait's values, other than Beyond, are of this type.
template <typename Type>
bool has_type(Trait trait) {
  return std::holds_alternative<Type>(declaration(trait).range.low);
}

/// Whether the trait's values are sets, which files write as lists.
inline bool is_set_valued(Trait trait) {
  return has_type<Dscps>(trait) || has_type<ChoiceSet>(trait);
}

/// Returns the traits of all mechanisms, sorted by role and then by mechanism.
std::span<const Trait> all_traits();

/// Returns the full name, such as "receiver.cnp_interval".
std::string name_of(Trait trait);
Words trait_names();
std::optional<Trait> find_trait(std::string_view name);
/// Returns the keys of a role's traits, such as "cnp_interval".
Words trait_keys(Role role);

/// Reads a value of the trait's type, and does not check its range. The members of a set are
/// separated by commas. Throws InputError.
Value parse_value(Trait trait, std::string_view text);
/// Throws InputError unless `name` is one of the trait's choices.
Choice choice_named(Trait trait, std::string_view name);
Words names_in(Trait trait, ChoiceSet set);
/// Throws InputError if a simulated device cannot be given this value.
void check_in_range(Trait trait, const Value& value);
std::string to_text(Trait trait, const Value& value);

/// The tolerance is wider for a measurement whose frames passed through an operating system.
Tolerance tolerance_of(Trait trait, bool through_os);

/// Returns why one of the trait's Hiding rules applies, if any does. `value_of` gives the values of
/// other traits, or nothing for one that is unknown.
std::optional<std::string> why_hidden(Trait trait,
                                      const std::function<std::optional<Value>(Trait)>& value_of);

}  // namespace rocelab
