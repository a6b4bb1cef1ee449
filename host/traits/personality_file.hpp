#pragma once

#include "common/config/setting.hpp"
#include "traits/personality.hpp"

// Reads a Personality from a device's table in a bench, or from a scenario's [tester].
namespace rocelab {

/// Returns the keys that a role's table may have: its traits, their aliases, and model settings.
Words personality_keys(Role role);

/// Reads those keys from `table` into `personality`. Throws InputError.
void read_personality(const Setting& table, Role role, Personality& personality);

/// Returns a setting's text, with `unit` added to a bare number. NVIDIA's tools take bare numbers,
/// so its parameters may be given either way.
std::string with_unit(const Setting& setting, std::string_view unit);

/// Throws InputError, at `table`, unless the queue depth `lower` is below `upper`, or equal to it
/// if `may_be_equal`.
void check_depth_order(const Setting& table, const Personality& personality, Trait lower,
                       Trait upper, bool may_be_equal);

}  // namespace rocelab
