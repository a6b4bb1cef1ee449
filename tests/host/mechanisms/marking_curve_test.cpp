#include "mechanisms/ecn/probe/marking_curve.hpp"

#include "common/random.hpp"
#include "mechanisms/ecn/probe/mark_tally.hpp"
#include "support/checks.hpp"

namespace rocelab {
namespace {

/// 2,000 frames at each kilobyte up to 120, each marked with the chance that `curve` gives.
MarkCounts counts_of(const std::function<double(double)>& curve, std::uint64_t seed = 1) {
  Random random(seed);
  MarkCounts counts;
  for (int kilobytes = 1; kilobytes <= 120; ++kilobytes) {
    const double depth = 1000.0 * kilobytes;
    MarkCounts::Totals counted{2000, 0};
    const auto per_million = static_cast<std::int64_t>(1e6 * curve(depth));
    for (int frame = 0; frame < 2000; ++frame)
      counted.marks += random.between(0, 999'999) < per_million ? 1 : 0;
    counts.add({depth}, counted);
  }
  return counts;
}

double red(double depth) {
  return depth > 90'500 ? 1 : std::max(0.5 * (depth - 30'000) / 60'500, 0.0);
}

bool holds(const Estimate& estimate, double truth) {
  return estimate.low <= truth && truth <= estimate.high;
}

TEST(MarkingFit, HoldsAStraightRampInItsIntervals) {
  std::uint64_t misses = 0;
  for (std::uint64_t seed = 1; seed <= seeds(50); ++seed) {
    const MarkingFit fit = fit_marking(counts_of(red, seed));
    misses += holds(fit.kmin, 30'000) && holds(fit.kmax, 90'500) && holds(fit.pmax, 0.5) ? 0 : 1;
    EXPECT_LT(fit.kmin.width(), 2000);
    EXPECT_LT(fit.pmax.width(), 0.03);
    EXPECT_EQ(fit.misfit, 0);
  }
  EXPECT_LE(misses, seeds(1));
}

TEST(MarkingFit, FollowsTheCurveOfSpacedMarks) {
  const MarkCounts counts =
      counts_of([](double depth) { return 2 * red(depth) / (1 + red(depth)); });
  const MarkingFit fit = fit_marking(counts);
  EXPECT_TRUE(holds(fit.kmin, 30'000));
  EXPECT_TRUE(holds(fit.pmax, 2.0 / 3));
  EXPECT_FALSE(holds(fit.pmax, 0.5));
}

TEST(MarkingFit, KnowsACurveThatIsNoRamp) {
  const MarkCounts counts = counts_of([](double depth) { return depth > 30'000 ? 0.3 : 0; });
  EXPECT_GT(fit_marking(counts).misfit, 0.05);
  EXPECT_NEAR(counts.curve().points.back()[1], 0.3, 0.03);
}

/// 2,000 frames at each depth up to 120 frames.
MarkTallies tallies_of(const std::function<double(double)>& curve, std::uint64_t seed = 1) {
  Random random(seed);
  MarkTallies tallies;
  for (int depth = 0; depth <= 120; ++depth) {
    MarkTally& tally = tallies[depth];
    const double probability = curve(1000.0 * depth);
    for (int frame = 0; frame < 2000; ++frame) tally.add(random.uniform() < probability);
  }
  return tallies;
}

TEST(CurveFoot, IsBoundedUnderRampsOfAnyShape) {
  const std::vector<std::function<double(double)>> curves{
      [](double depth) { return red(depth) / 50; },
      [](double depth) { return std::ceil(16 * red(depth)) / 16; },
      [](double depth) { return std::sqrt(red(depth)) / 50; }};
  for (const auto& curve : curves) {
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
      const CurveFoot foot(tallies_of(curve, seed), 90);
      EXPECT_LE(foot.low(), 30);
      EXPECT_GT(foot.first_mark(), 30);
      EXPECT_LT(foot.first_mark() - foot.low(), 20);
    }
  }
}

TEST(MarkTally, IsSaturatedDespiteOneDipButNotJustBelowCertainty) {
  MarkTally dipped;
  MarkTally nearly;
  for (int frame = 0; frame < 640; ++frame) {
    dipped.add(frame < 200 || frame >= 290);
    nearly.add(frame % 50 != 0);
  }
  EXPECT_TRUE(dipped.is_saturated());
  EXPECT_FALSE(nearly.is_saturated());
}

TEST(MarkTally, ShowsMarksThatFallWithDepth) {
  EXPECT_FALSE(marks_fall_with_depth(tallies_of(red)));
  EXPECT_TRUE(marks_fall_with_depth(
      tallies_of([](double depth) { return depth > 70'000 ? 0.05 : red(depth); })));
}

}  // namespace
}  // namespace rocelab
