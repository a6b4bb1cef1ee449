#pragma once

#include "traits/personality.hpp"

namespace rocelab {

/// The four traits that fix a sender's timeouts at timeout code 14, and what they leave possible
/// for `min_timeout` and `give_up_time`.
struct TimeoutPolicy {
  enum class Rule : std::uint8_t { fixed, adaptive, ignores_code };

  explicit TimeoutPolicy(const Personality& sender);

  /// The timeout that a code stands for in the specification: 4.096 us x 2^code.
  static Duration nominal(unsigned code);
  /// Scales a time at code 14 to another code. Each step of the code doubles it.
  static Duration scaled(Duration time, unsigned code);
  /// The sum of the first `count` timeouts of a series that starts at `start`.
  Duration sum(Duration start, std::int64_t count) const;

  Duration usual_min_timeout() const;
  /// Returns the possible `min_timeout` that is nearest to `wanted`.
  Duration nearest_min_timeout(Duration wanted) const;
  Value usual_give_up_time() const;
  /// Whether the QP can fail at this time: that is, after its last retransmission.
  bool allows_give_up_time(const Value& time) const;

  Rule rule;
  /// Empty if the sender never times out, which only a twin can have.
  std::optional<Duration> first;
  double backoff;
  /// Empty means unlimited.
  std::optional<std::int64_t> retries;
};

}  // namespace rocelab
