#pragma once

#include "config/document.hpp"
#include "traits/personality.hpp"

namespace rocelab {

/// A role's traits and settings, as keys of a table.
Words personality_keys(Role role);

/// Changes what the table has keys for. Throws InputError.
void read_personality(const Setting& table, Role role, Personality& personality);

}  // namespace rocelab
