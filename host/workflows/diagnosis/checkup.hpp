#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace rocelab {

/// One check made by `rocelab doctor`.
struct Check {
  enum class Result : std::uint8_t { ok, failed, skipped };

  std::string name;
  Result result = Result::skipped;
  /// What was found; for a failure, also what to do.
  std::string detail;
};

/// The checks of `rocelab doctor`, in the order in which they ran.
struct Checkup {
  std::vector<Check> checks;

  bool ready() const {
    return std::ranges::all_of(
        checks, [](const Check& check) { return check.result == Check::Result::ok; });
  }
};

}  // namespace rocelab
