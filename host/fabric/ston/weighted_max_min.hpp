#pragma once

#include "fabric/ston/flow_set.hpp"

namespace rocelab::fabric {

/// Weighted max-min fair rates on links of capacity 1, by water-filling. A common level rises, and
/// each flow's rate is that level times its weight. When a link saturates, the flows on it are
/// frozen, and the others go on rising. An instance reuses its buffers between calls.
class WeightedMaxMin {
 public:
  /// A set of flows with a common weight, such as one job's AlltoAll.
  struct Input {
    const FlowSet* flows = nullptr;
    /// The weight of each flow.
    double weight = 1;
    /// Nonzero for each flow to ignore. If empty, all flows take part.
    std::span<const std::uint8_t> excluded;
  };

  /// The flows of one input that have the same bottleneck link. The rate of each is `level` times
  /// the input's weight.
  struct RateClass {
    double level = 0;
    Link bottleneck = 0;
    std::uint32_t input = 0;
    std::uint32_t flows = 0;
  };

  explicit WeightedMaxMin(std::size_t links) : links_(links) {}

  /// Computes the rates, and returns the classes in ascending order of level. Every flow that takes
  /// part must cross at least one link.
  const std::vector<RateClass>& allocate(std::span<const Input> inputs);
  /// The index of a flow's class in the last result of `allocate`. The flow must have taken part.
  std::uint32_t class_of_flow(std::size_t input, std::size_t flow) const {
    return flow_classes_[first_flows_[input] + flow];
  }

 private:
  struct LinkState {
    double remaining = 1;
    /// The total weight and the number of the link's unfrozen flows.
    double weight = 0;
    std::uint32_t flows = 0;
    /// The link's index in `active_links_`.
    std::uint32_t active_index = 0;
  };
  /// A segment's unfrozen flows, and how many of them the latest `freeze` has frozen. `saturate`
  /// then subtracts those from the segment and its links.
  struct SegmentState {
    std::uint32_t unfrozen = 0;
    std::uint32_t just_frozen = 0;
  };

  /// Resets the state, and counts the inputs' flows on every segment and link.
  void load(std::span<const Input> inputs);
  void load_input(std::size_t index, const Input& input);
  void saturate(Link link, double level, std::span<const Input> inputs);
  /// Freezes the input's unfrozen flows on these segments, and returns their number.
  std::uint32_t freeze(std::uint32_t input, const FlowSet& flows,
                       std::span<const std::uint32_t> segments);

  std::vector<LinkState> links_;
  /// The links that any flow crosses.
  std::vector<Link> active_links_;
  /// Segments and flows are numbered consecutively across inputs. These are each input's offsets.
  std::vector<std::uint32_t> first_segments_;
  std::vector<std::size_t> first_flows_;
  std::vector<SegmentState> segments_;
  /// For each entry of `active_links_`, the segments that contain that link, in ascending order.
  PackedLists segments_by_link_;
  /// For each flow, its index in `classes_`, or a mark that it is unfrozen or excluded.
  std::vector<std::uint32_t> flow_classes_;
  /// The segments whose `just_frozen` is not zero, numbered within their input.
  std::vector<std::uint32_t> touched_segments_;
  std::vector<RateClass> classes_;
};

}  // namespace rocelab::fabric
