#include "probes/switch_depths.hpp"

#include <algorithm>

#include "probes/experiments.hpp"

namespace rocelab {
namespace {

/// Counts the sorted `times` that precede a moment, which may only move forward.
class Census {
 public:
  explicit Census(const std::vector<Time>& times) : times_(times) {}

  std::size_t before(Time moment) {
    while (count_ < times_.size() && times_[count_] < moment) ++count_;
    return count_;
  }

 private:
  const std::vector<Time>& times_;
  std::size_t count_ = 0;
};

}  // namespace

// A frame enters the queue, as the second port sees it, when it would have arrived had the queue
// been empty.
std::vector<Sojourn> sojourns_of(const Passage& passage, const SwitchPath::Crossing& crossing) {
  std::vector<Sojourn> sojourns;
  std::vector<Time> sent;
  std::vector<Time> arrived;
  for (std::size_t index = 0; index < passage.frames.size(); ++index) {
    const Flight& frame = passage.frames[index];
    if (!frame.arrived) continue;
    sojourns.push_back({.frame = index});
    sent.push_back(frame.sent);
    arrived.push_back(*frame.arrived);
  }
  if (!std::ranges::is_sorted(sent))
    throw Unmeasurable("the tester ran so late that two of its bursts overlapped");
  if (!std::ranges::is_sorted(arrived))
    throw Unmeasurable("the switch reordered one flow", Absence::unknown_behaviour);

  // Events at one instant may have come in either order.
  constexpr Duration tie{1};
  Census surely_gone(arrived);
  Census perhaps_gone(arrived);
  Census surely_in(sent);
  Census perhaps_in(sent);
  for (std::size_t place = 0; place < sojourns.size(); ++place) {
    const auto ahead = [&](std::size_t gone) { return place - std::min(gone, place); };
    const auto behind = [&](std::size_t in) { return std::max(in, place + 1) - place; };
    sojourns[place].entering = {ahead(perhaps_gone.before(sent[place] + crossing.high + tie)),
                                ahead(surely_gone.before(sent[place] + crossing.low))};
    sojourns[place].leaving = {behind(surely_in.before(arrived[place] - crossing.high)),
                               behind(perhaps_in.before(arrived[place] - crossing.low + tie))};
  }
  return sojourns;
}

Depth peak_of(const std::vector<Sojourn>& sojourns) {
  Depth peak;
  for (const Sojourn& sojourn : sojourns)
    peak = {std::max(peak.low, sojourn.leaving.low), std::max(peak.high, sojourn.leaving.high)};
  return peak;
}

}  // namespace rocelab
