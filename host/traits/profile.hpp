#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "traits/fingerprint.hpp"

namespace rocelab {

struct Expectation {
  Range range;
  /// A nominal value is met within the measurement's tolerance. A user's bounds stand as written.
  bool nominal = true;
};

/// Which values are acceptable. A trait that is left out may have any.
using Profile = std::map<Trait, Expectation>;

/// "reference" is every trait's reference value; "spec" is only what InfiniBand requires.
std::optional<Profile> built_in_profile(std::string_view name);

/// Expects what a known-good device was measured to do.
Profile profile_of(const Fingerprint& fingerprint);

}  // namespace rocelab
