#include "analysis/fairness.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::analysis {
namespace {

Duration length_of(const Rival& rival) {
  return rival.progress->last().time - rival.progress->first().time;
}

struct Shares {
  /// Jain's.
  double index = 1;
  const Rival* slowest = nullptr;
  Rate least{~0ULL};
  Rate most;
};

Shares shares_in(const Span& span, const std::vector<Rival>& rivals) {
  Shares shares;
  double sum = 0;
  double squares = 0;
  for (const Rival& rival : rivals) {
    const Rate rate = rival.progress->goodput_in(span);
    const auto bits = static_cast<double>(rate.bits_per_second);
    sum += bits;
    squares += bits * bits;
    shares.most = std::max(shares.most, rate);
    if (rate <= shares.least) std::tie(shares.least, shares.slowest) = std::pair{rate, &rival};
  }
  if (squares > 0) shares.index = sum * sum / (static_cast<double>(rivals.size()) * squares);
  return shares;
}

}  // namespace

std::optional<Finding> unfairness_among(std::vector<Rival> rivals, const std::vector<Flow>& flows) {
  // DCQCN takes some milliseconds to even out its flows.
  constexpr Duration shortest = 4ms;
  const Duration longest = length_of(std::ranges::max(rivals, {}, length_of));
  std::erase_if(rivals, [&](const Rival& rival) { return length_of(rival) < longest / 4; });
  Span common{Time(), end_of_time};
  for (const Rival& rival : rivals) {
    common = {std::max(common.from, rival.progress->first().time),
              std::min(common.until, rival.progress->last().time)};
  }
  if (rivals.size() < 2 || common.length() < shortest) return {};

  const Duration quarter = common.length() / 4;
  const Shares third = shares_in({common.from + 2 * quarter, common.until - quarter}, rivals);
  const Shares last = shares_in({common.until - quarter, common.until}, rivals);
  const Span later_half{common.from + 2 * quarter, common.until};
  const Shares both = shares_in(later_half, rivals);
  if (std::max({third.index, last.index, both.index}) > 0.85 || !both.slowest->held_back) return {};

  Finding finding{.kind = Kind::unfairness, .flow = both.slowest->flow};
  finding.seen({both.slowest->progress->first(), both.slowest->progress->last()});
  finding.text = fmt::format(
      "It gets {} where another of {} like flows to {} gets {}: Jain's index is {:.2f} over the "
      "last {} that they share.",
      to_text(both.least), rivals.size(), to_text(flows[both.slowest->flow].sink().address),
      to_text(both.most), both.index, to_text(later_half.length()));
  return finding;
}

}  // namespace rocelab::analysis
