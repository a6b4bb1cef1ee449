#pragma once

#include <stdexcept>
#include <string>

#include "common/error.hpp"
#include "common/units.hpp"

// The checks with which a Port rejects invalid commands.
namespace rocelab::contract {

/// Throws std::logic_error, quoting the `rule` that the caller broke, unless `condition` holds.
inline void require(bool condition, const char* rule) {
  if (!condition) throw std::logic_error(std::string("misuse of a Port: ") + rule);
}

inline void check_delay(const char* what, Duration delay, Duration min_delay, Duration max_delay) {
  if (delay < min_delay || delay > max_delay) {
    throw RunError("the engine cannot keep {} of {}; use {} to {}", what, to_text(delay),
                   to_text(min_delay), to_text(max_delay));
  }
}

}  // namespace rocelab::contract
