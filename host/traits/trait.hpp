#pragma once

#include <array>
#include <cstdint>
#include <functional>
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
  sender_read_gap_reaction,
  sender_ack_timeout,
  sender_timeout_backoff,
  sender_retry_count,
  sender_messages_in_flight,
  sender_cnp_reaction,
  sender_first_cut,
  sender_cut_period,
  sender_increase_period,
  sender_additive_step,
  sender_min_rate,
  sender_rate_scope,
  sender_work_conserving,
  sender_loss_stall,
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
  receiver_acks_duplicates,
  receiver_checks_icrc,
  receiver_cnp_delay,
  receiver_cnp_interval,
  receiver_cnp_scope,
  receiver_cnp_dscp,
  receiver_cnp_on_loss,
  receiver_drain_rate,
  receiver_address_cache,
  receiver_rnr_stalls_port,
  receiver_migreq0_slow_path,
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

/// The choices of `rate_scope` and `cnp_scope`: one QP, those of one peer address, or all.
enum class Sharing : std::uint8_t { qp, address, port };

struct Flag {
  bool set = false;
  friend constexpr auto operator<=>(Flag, Flag) = default;
};

/// A share of something, or a ratio.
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
using Value = std::variant<Duration, Count, Choice, Flag, Rate, Bytes, Share, Dscps, Beyond>;

/// The size of a time in ps, a rate in bit/s, bytes, a share or a count. Empty for other values.
std::optional<double> magnitude(const Value& value);
/// The nearest value of `kind`'s kind, which must have a magnitude. It is never below zero.
Value with_magnitude(const Value& kind, double size);

/// Both ends are included.
struct Range {
  Value low;
  Value high;

  bool holds(const Value& value) const { return low <= value && value <= high; }
  bool overlaps(const Range& other) const { return low <= other.high && other.low <= high; }
};

/// How far apart two values may be and still count as the same.
struct Tolerance {
  std::int64_t percent = 2;
  /// Of the values' own kind.
  Value margin = Duration(50ns);

  /// Of a time.
  Duration at(Duration time) const { return time / 100 * percent + std::get<Duration>(margin); }
  /// Of any magnitude.
  double at(double size) const;
  /// Ends that have no magnitude stay as they are.
  Range widen(Range range) const;
};

/// While `holds` is true of the values of the traits `by`, no packet can show the trait that it
/// hides.
struct Hiding {
  std::vector<Trait> by;
  std::function<bool(std::span<const Value>)> holds;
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
  std::vector<Hiding> hidden;
  Tolerance tolerance{0, Count()};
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

/// It is wider for a device whose frames pass through an operating system's network stack.
Tolerance tolerance_of(Trait trait, bool through_os);

/// Why a declared rule hides the trait, if one does. `value_of` is empty for what is not known.
std::optional<std::string> hiding_of(Trait trait,
                                     const std::function<std::optional<Value>(Trait)>& value_of);

}  // namespace rocelab
