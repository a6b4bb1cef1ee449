#pragma once

#include <array>
#include <string>

#include "wire/opcode.hpp"

// As a scenario spells them.
namespace rocelab {

/// Of a requester's verb.
inline std::string name_of(Verb verb) {
  constexpr std::array names{"write",           "send",           "read",
                             "write-immediate", "send-immediate", "send-invalidate",
                             "fetch-add",       "compare-swap"};
  return names.at(static_cast<std::size_t>(verb));
}

inline std::string name_of(Service service) {
  return service == Service::rc ? "rc" : service == Service::uc ? "uc" : "ud";
}

}  // namespace rocelab
