#pragma once

#include <functional>
#include <vector>

#include "probes/trace.hpp"

namespace rocelab {

/// One observation of a time. The tester's own errors leave it between `low` and `high`.
struct Sample {
  Duration low{};
  Duration high{};
  std::vector<Evidence> evidence;

  Duration middle() const { return low + (high - low) / 2; }
};

/// From the stimulus's last bit to the answer's first, at the device's port: both cables are taken
/// off, and the rig's lag since `forget_lag` widens it.
Sample delay_between(const Seen& stimulus, const Seen& answer, Rig& rig);

/// The median, and an interval that holds it with a confidence of 99.9% whatever the distribution,
/// given at least 11 samples. Times are rounded outwards to whole nanoseconds.
Measurement median_of(std::vector<Sample> samples);

/// Calls `take_more` for 16 samples, and then for twice as many each time, until the spread of the
/// samples adds less than half of `tolerance` to the interval or there are 1,024.
Measurement sample_until_tight(const std::function<std::vector<Sample>()>& take_more,
                               Tolerance tolerance);

/// One observation of any quantity, as a `magnitude`.
struct Reading {
  double low = 0;
  double high = 0;
  std::vector<Evidence> evidence;

  double middle() const { return (low + high) / 2; }
};

/// As for times. `kind` is any value of the quantity.
Measurement median_of(const Value& kind, std::vector<Reading> readings);
Measurement read_until_tight(const Value& kind,
                             const std::function<std::vector<Reading>()>& take_more,
                             Tolerance tolerance);

/// As `sample_until_tight`, for a trial whose `answer` may not come. If the first three draw none,
/// the value is `never`. Throws Unmeasurable if only some trials are answered.
Measurement sample_answers(const std::function<std::optional<Sample>()>& trial, Tolerance tolerance,
                           std::string_view answer);

}  // namespace rocelab
