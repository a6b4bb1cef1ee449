#pragma once

#include <cmath>

#include "common/text.hpp"
#include "support/checks.hpp"

namespace rocelab {

/// The most misses that `trials` can give, with 99% confidence, if each misses with probability
/// `rate`. It is that quantile of the binomial distribution: 9 for 400 trials at 1%.
inline std::uint64_t most_misses(std::uint64_t trials, double rate) {
  constexpr double confidence = 0.99;
  double exactly = std::pow(1 - rate, static_cast<double>(trials));
  double at_most = exactly;
  std::uint64_t misses = 0;
  while (at_most < confidence && misses < trials) {
    exactly *= static_cast<double>(trials - misses) / static_cast<double>(misses + 1);
    exactly *= rate / (1 - rate);
    at_most += exactly;
    ++misses;
  }
  return misses;
}

/// For a known gap, whose `rate` the docs state. Prints every miss, and fails if there are too many
/// for that rate. The usual seeds are known to avoid the gap, so only a longer campaign may miss at
/// all.
inline void expect_misses_within(double rate, const Words& misses, std::uint64_t trials) {
  const std::uint64_t allowed = seeds(1) == 1 ? 0 : most_misses(trials, rate);
  for (const std::string& miss : misses) fmt::print("known gap: {}\n", miss);
  fmt::print("known gap: {} of {} trials missed, and {} may at a rate of {}\n", misses.size(),
             trials, allowed, rate);
  EXPECT_LE(misses.size(), allowed);
}

}  // namespace rocelab
