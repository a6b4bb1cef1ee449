#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace rocelab {

struct Check {
  enum class Result : std::uint8_t { ok, failed, skipped };

  std::string name;
  Result result = Result::skipped;
  /// What was found; for a failure, also what to do.
  std::string detail;
};

/// What `rocelab doctor` found, in the order in which it looked.
struct Checkup {
  std::vector<Check> checks;

  bool ready() const {
    return std::ranges::all_of(
        checks, [](const Check& check) { return check.result == Check::Result::ok; });
  }
};

}  // namespace rocelab
