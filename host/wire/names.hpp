#pragma once

#include <array>
#include <string>

#include "wire/opcode.hpp"

// The names of verbs and services, as a scenario file spells them.
namespace rocelab {

/// Only a requester's verbs have names.
inline std::string name_of(Verb verb) {
  constexpr std::array names{"write",           "send",           "read",
                             "write-immediate", "send-immediate", "send-invalidate",
                             "fetch-add",       "compare-swap"};
  return names.at(static_cast<std::size_t>(verb));
}

inline std::string name_of(Service service) {
  switch (service) {
    case Service::rc: return "rc";
    case Service::uc: return "uc";
    case Service::ud: break;
  }
  return "ud";
}

}  // namespace rocelab
