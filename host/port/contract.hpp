#pragma once

#include <stdexcept>
#include <string>

#include "base/error.hpp"
#include "wire/units.hpp"

// How a Port refuses a command.
namespace rocelab::contract {

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("misuse of a Port: ") + rule);
}

inline void check_delay(const char* what, Duration delay, Duration least, Duration most) {
  if (delay < least || delay > most) {
    throw RunError("the engine cannot keep {} of {}; use {} to {}", what, to_text(delay),
                   to_text(least), to_text(most));
  }
}

}  // namespace rocelab::contract
