#include "workflows/analysis/fairness.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::analysis {
namespace {

Duration length_of(const Competitor& one) {
  return one.progress->last().time - one.progress->first().time;
}

struct Shares {
  /// Jain's fairness index.
  double jain_index = 1;
  const Competitor* slowest = nullptr;
  Rate min_rate{~0ULL};
  Rate max_rate;
};

Shares shares_in(const Span& span, const std::vector<Competitor>& group) {
  Shares shares;
  double sum = 0;
  double squares = 0;
  for (const Competitor& one : group) {
    const Rate rate = one.progress->goodput_in(span);
    const auto bits = static_cast<double>(rate.bits_per_second);
    sum += bits;
    squares += bits * bits;
    shares.max_rate = std::max(shares.max_rate, rate);
    if (rate <= shares.min_rate) std::tie(shares.min_rate, shares.slowest) = std::pair{rate, &one};
  }
  if (squares > 0) shares.jain_index = sum * sum / (static_cast<double>(group.size()) * squares);
  return shares;
}

}  // namespace

std::optional<Finding> unfairness_among(std::vector<Competitor> group,
                                        const std::vector<Flow>& flows) {
  // DCQCN needs a few milliseconds to converge.
  constexpr Duration min_common_time = 4ms;
  // Leave out short flows, which would shrink the time that all the flows have in common.
  const Duration longest = length_of(std::ranges::max(group, {}, length_of));
  std::erase_if(group, [&](const Competitor& one) { return length_of(one) < longest / 4; });
  Span common{Time(), end_of_time};
  for (const Competitor& one : group) {
    common = {std::max(common.from, one.progress->first().time),
              std::min(common.until, one.progress->last().time)};
  }
  if (group.size() < 2 || common.length() < min_common_time) return {};

  const Duration quarter = common.length() / 4;
  const Shares quarter3 = shares_in({common.from + 2 * quarter, common.until - quarter}, group);
  const Shares quarter4 = shares_in({common.until - quarter, common.until}, group);
  const Span later_half{common.from + 2 * quarter, common.until};
  const Shares shares = shares_in(later_half, group);
  if (std::max({quarter3.jain_index, quarter4.jain_index, shares.jain_index}) > 0.85 ||
      !shares.slowest->congested)
    return {};

  Finding finding{.kind = FindingKind::unfairness, .flow = shares.slowest->flow};
  finding.note({shares.slowest->progress->first(), shares.slowest->progress->last()});
  finding.text = fmt::format(
      "The flow gets {} while another of {} similar flows to {} gets {}: Jain's index is {:.2f} "
      "over the last {} that they share.",
      to_text(shares.min_rate), group.size(), to_text(flows[shares.slowest->flow].sink().address),
      to_text(shares.max_rate), shares.jain_index, to_text(later_half.length()));
  return finding;
}

}  // namespace rocelab::analysis
