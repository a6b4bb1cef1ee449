#pragma once

#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>

#include <gmock/gmock.h>

#include "common/error.hpp"
#include "wire/packet.hpp"

namespace rocelab {

inline void PrintTo(Psn psn, std::ostream* out) { *out << "PSN " << psn.value(); }

/// Whether two times, or two durations, are at most `margin` apart.
template <typename Moment, typename Other>
testing::AssertionResult near(Moment found, Other wanted, Duration margin) {
  const Duration error = found - wanted;
  if (std::chrono::abs(error) <= margin) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "off by " << error.count() << " ps, with " << margin.count() << " allowed";
}

/// The value of an optional that the test needs in order to go on.
template <typename Value>
Value must(const std::optional<Value>& optional) {
  if (!optional) throw std::runtime_error("an optional that the test needs is empty");
  return *optional;
}

/// The message of the `Kind` of error that `action` throws.
template <typename Kind = InputError, typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Kind& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// How many seeds a randomised test tries: `usual` times ROCELAB_CAMPAIGN, which is 1 if unset.
inline std::uint64_t seeds(std::uint64_t usual) {
  const char* const factor = std::getenv("ROCELAB_CAMPAIGN");  // NOLINT(concurrency-mt-unsafe)
  return usual * (factor != nullptr ? std::stoull(factor) : 1);
}

/// The same for seeds that take a second or more each. Outside a campaign, only a quarter of them
/// run.
inline std::uint64_t slow_seeds(std::uint64_t usual) {
  return seeds(1) == 1 ? (usual + 3) / 4 : seeds(usual);
}

}  // namespace rocelab
