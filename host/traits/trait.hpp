#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/text.hpp"
#include "wire/units.hpp"

namespace rocelab {

enum class Role : std::uint8_t { sender, network_switch, receiver };

inline constexpr std::array all_roles{Role::sender, Role::network_switch, Role::receiver};

std::string name_of(Role role);

/// A named, measurable behaviour of a role. trait.cpp declares each.
enum class Trait : std::uint8_t {
  sender_recovery,
  sender_nak_reaction,
  sender_ack_timeout,
  sender_retry_count,
  switch_latency,
  receiver_ack_delay,
  receiver_nak_delay,
  receiver_cnp_delay,
  receiver_cnp_interval,
};

struct Count {
  std::int64_t number = 0;
  friend constexpr auto operator<=>(Count, Count) = default;
};

/// A position in a declaration's `choices`.
struct Choice {
  std::size_t index = 0;
  friend constexpr auto operator<=>(Choice, Choice) = default;
};

/// `never` or `unlimited`: past the range that a probe covers.
struct Beyond {
  friend constexpr auto operator<=>(Beyond, Beyond) = default;
};

/// One trait's values are ordered, with Beyond above the rest.
using Value = std::variant<Duration, Count, Choice, Beyond>;

/// Both ends are included.
struct Range {
  Value low;
  Value high;

  bool holds(const Value& value) const { return low <= value && value <= high; }
  bool overlaps(const Range& other) const { return low <= other.high && other.low <= high; }
};

/// While trait `by` has this value, no packet can show the trait that it hides.
struct Hiding {
  Trait by;
  Value when;
};

struct Declaration {
  Trait trait;
  Role role;
  std::string_view key;
  std::string_view meaning;
  Value reference;
  /// What a probe must cover, and so what a simulated device may be given.
  Range range;
  bool range_includes_beyond = false;
  Words choices;
  std::optional<Hiding> hidden;
};

std::span<const Declaration> declarations();
const Declaration& declaration(Trait trait);

/// "receiver.cnp_interval".
std::string name_of(Trait trait);
std::optional<Trait> find_trait(std::string_view name);
/// The keys of a role's traits, without the role.
Words trait_keys(Role role);

/// Reads a value of the trait's kind, in or out of its range. Throws InputError.
Value parse_value(Trait trait, std::string_view text);
/// Throws InputError if a simulated device cannot be given this value.
void check_in_range(Trait trait, const Value& value);
std::string to_text(Trait trait, const Value& value);

/// How far apart two times may be and still count as the same. Other values must be equal.
struct Tolerance {
  std::int64_t percent = 2;
  Duration margin = 50ns;

  /// For a device whose frames pass through an operating system's network stack.
  static constexpr Tolerance software() { return {15, 10ms}; }

  constexpr Duration at(Duration time) const { return time / 100 * percent + margin; }
  Range widen(Range range) const;
};

/// A value for every trait: what a role is told to be. It starts as the reference.
class Personality {
 public:
  Personality();

  const Value& operator[](Trait trait) const { return values_[static_cast<std::size_t>(trait)]; }
  Value& operator[](Trait trait) { return values_[static_cast<std::size_t>(trait)]; }

  /// Empty for `never` and `unlimited`.
  template <typename Kind>
  std::optional<Kind> get(Trait trait) const {
    const Kind* value = std::get_if<Kind>(&(*this)[trait]);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }

 private:
  std::vector<Value> values_;
};

}  // namespace rocelab
