#include "fabric/ston/weighted_max_min.hpp"

#include <algorithm>
#include <queue>

namespace rocelab::fabric {
namespace {

constexpr std::uint32_t not_frozen = ~0U;
constexpr std::uint32_t excluded_flow = not_frozen - 1;

}  // namespace

void WeightedMaxMin::load_input(std::size_t index, const Input& input) {
  const auto& [flows, weight, excluded] = input;
  SegmentState* const input_segments = &segments_[first_segments_[index]];
  for (std::uint32_t segment = 1; segment < flows->segments().size(); ++segment)
    input_segments[segment].unfrozen = static_cast<std::uint32_t>(flows->members()[segment].size());
  for (std::size_t flow = 0; flow < excluded.size(); ++flow) {
    if (excluded[flow] == 0) continue;
    flow_classes_[first_flows_[index] + flow] = excluded_flow;
    for (const FlowSet::Segment segment : flows->paths()[flow]) --input_segments[segment].unfrozen;
  }
  input_segments[FlowSet::none].unfrozen = 0;
  for (std::uint32_t segment = 1; segment < flows->segments().size(); ++segment) {
    const std::uint32_t count = input_segments[segment].unfrozen;
    if (count == 0) continue;
    for (const Link link : flows->segments()[segment]) {
      LinkState& state = links_[link];
      if (state.flows == 0) {
        state.active_index = static_cast<std::uint32_t>(active_links_.size());
        active_links_.push_back(link);
      }
      state.flows += count;
      state.weight += count * weight;
    }
  }
}

void WeightedMaxMin::load(std::span<const Input> inputs) {
  first_segments_.assign(1, 0);
  first_flows_.assign(1, 0);
  for (const Input& input : inputs) {
    first_segments_.push_back(first_segments_.back() + input.flows->segments().size());
    first_flows_.push_back(first_flows_.back() + input.flows->paths().size());
  }
  segments_.assign(first_segments_.back(), {});
  flow_classes_.assign(first_flows_.back(), not_frozen);
  for (const Link link : active_links_) links_[link] = {};
  active_links_.clear();

  for (std::size_t index = 0; index < inputs.size(); ++index) load_input(index, inputs[index]);
  segments_by_link_.assign(active_links_.size(), [&](auto put) {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const PackedLists& input_segments = inputs[index].flows->segments();
      for (std::uint32_t segment = 1; segment < input_segments.size(); ++segment) {
        const std::uint32_t number = first_segments_[index] + segment;
        if (segments_[number].unfrozen == 0) continue;
        for (const Link link : input_segments[segment]) put(links_[link].active_index, number);
      }
    }
  });
}

const std::vector<WeightedMaxMin::RateClass>& WeightedMaxMin::allocate(
    std::span<const Input> inputs) {
  load(inputs);
  classes_.clear();
  std::vector<std::pair<double, Link>> levels;
  levels.reserve(active_links_.size());
  for (const Link link : active_links_) levels.emplace_back(1 / links_[link].weight, link);
  const auto is_later = [](const auto& one, const auto& other) { return one.first > other.first; };
  std::priority_queue heap(is_later, std::move(levels));
  // The level at which a link saturates can only rise. So a stale heap entry is harmless, and is
  // updated only when it reaches the top.
  double level = 0;
  while (!heap.empty()) {
    const auto [queued_level, link] = heap.top();
    heap.pop();
    const LinkState& state = links_[link];
    if (state.flows == 0) continue;
    if (const double saturation_level = state.remaining / state.weight;
        saturation_level > queued_level * (1 + 1e-12)) {
      heap.emplace(saturation_level, link);
    } else {
      level = std::max(level, queued_level);
      saturate(link, level, inputs);
    }
  }
  return classes_;
}

void WeightedMaxMin::saturate(Link link, double level, std::span<const Input> inputs) {
  std::span<const std::uint32_t> segments = segments_by_link_[links_[link].active_index];
  // Each iteration takes the segments of one input.
  while (!segments.empty()) {
    const auto next_input_start = std::ranges::upper_bound(first_segments_, segments.front());
    const auto input = static_cast<std::uint32_t>(next_input_start - first_segments_.begin() - 1);
    const auto count = static_cast<std::size_t>(
        std::ranges::lower_bound(segments, *next_input_start) - segments.begin());
    const FlowSet& flows = *inputs[input].flows;
    if (const std::uint32_t frozen = freeze(input, flows, segments.first(count)); frozen > 0)
      classes_.push_back({level, link, input, frozen});
    segments = segments.subspan(count);

    // Take the newly frozen flows, and the capacity that they use, off every link that they cross.
    for (const std::uint32_t segment : touched_segments_) {
      SegmentState& state = segments_[first_segments_[input] + segment];
      const double weight = state.just_frozen * inputs[input].weight;
      for (const Link other : flows.segments()[segment]) {
        LinkState& affected = links_[other];
        affected.remaining -= weight * level;
        affected.weight -= weight;
        affected.flows -= state.just_frozen;
      }
      state = {segment == FlowSet::none ? 0 : state.unfrozen - state.just_frozen, 0};
    }
    touched_segments_.clear();
  }
}

std::uint32_t WeightedMaxMin::freeze(std::uint32_t input, const FlowSet& flows,
                                     std::span<const std::uint32_t> segments) {
  const std::uint32_t first_segment = first_segments_[input];
  SegmentState* const input_segments = &segments_[first_segment];
  std::uint32_t* const flow_classes = &flow_classes_[first_flows_[input]];
  const auto rate_class = static_cast<std::uint32_t>(classes_.size());
  std::uint32_t frozen = 0;
  for (const std::uint32_t number : segments) {
    if (segments_[number].unfrozen == segments_[number].just_frozen) continue;
    for (const std::uint32_t flow : flows.members()[number - first_segment]) {
      if (flow_classes[flow] != not_frozen) continue;
      flow_classes[flow] = rate_class;
      ++frozen;
      for (const FlowSet::Segment segment : flows.paths()[flow]) {
        if (input_segments[segment].just_frozen++ == 0) touched_segments_.push_back(segment);
      }
    }
  }
  return frozen;
}

}  // namespace rocelab::fabric
