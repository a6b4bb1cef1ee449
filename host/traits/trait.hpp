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

/// A named, measurable behaviour of a role. declarations.cpp declares each.
enum class Trait : std::uint8_t {
  sender_recovery,
  sender_nak_reaction,
  sender_ack_timeout,
  sender_retry_count,
  sender_read_gap_reaction,
  sender_cnp_reaction,
  sender_first_cut,
  sender_cut_period,
  sender_increase_period,
  sender_additive_step,
  sender_min_rate,
  sender_pfc_reaction,
  switch_latency,
  switch_ecn_kmin,
  switch_ecn_kmax,
  switch_ecn_pmax,
  switch_ecn_point,
  switch_pfc_xoff,
  switch_pfc_xon,
  switch_pfc_headroom,
  switch_pfc_watchdog,
  switch_lossless_dscp,
  receiver_ack_delay,
  receiver_nak_delay,
  receiver_cnp_delay,
  receiver_cnp_interval,
  receiver_cnp_dscp,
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

/// From 0 to 1.
struct Share {
  double value = 0;
  friend constexpr auto operator<=>(Share, Share) = default;
};

/// A bit for each DSCP.
struct Dscps {
  std::uint64_t bits = 0;
  constexpr bool has(unsigned dscp) const { return ((bits >> dscp) & 1) != 0; }
  friend constexpr auto operator<=>(Dscps, Dscps) = default;
};

/// `never` or `unlimited`: past the range that a probe covers.
struct Beyond {
  friend constexpr auto operator<=>(Beyond, Beyond) = default;
};

/// One trait's values are ordered, with Beyond above the rest.
using Value = std::variant<Duration, Count, Choice, Rate, Bytes, Share, Dscps, Beyond>;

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
  /// What a simulated device may be given, and so what a probe must cover.
  Range range;
  bool range_includes_beyond = false;
  Words choices;
  std::optional<Hiding> hidden;
  /// Without a probe it can be played, but not measured or expected.
  bool probed = true;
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

}  // namespace rocelab
