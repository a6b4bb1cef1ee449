#pragma once

#include "workflows/reproduce/draft.hpp"

namespace rocelab::reproduce {

/// The properties of the bench that will run the scenario, as far as the search needs them.
struct BenchInfo {
  struct Device {
    std::string name;
    /// Set only for a real host.
    std::optional<IpAddress> address;
  };

  /// Whether the user gave a bench file. If not, the reference devices are used, and the scenario
  /// is not tuned to them.
  bool from_file = false;
  /// The tester's roles that can be tried, best first.
  std::vector<Play> plays;
  /// The bench's devices in each role. The default is one unnamed device.
  std::vector<Device> senders{{}};
  std::vector<Device> receivers{{}};
  Network network;
};

/// Flows with the same verb, message size and DSCP. The flows of two captures are matched by class.
struct FlowClass {
  Verb verb = Verb::write;
  Bytes message_size;
  unsigned dscp = 0;

  static FlowClass of(const analysis::Flow& flow) {
    return {flow.verb, flow.message_size, static_cast<unsigned>(flow.traffic_class >> 2)};
  }
  friend auto operator<=>(const FlowClass&, const FlowClass&) = default;
};

/// The flows of a capture that fit on a bench, with their hosts and their time span.
struct FlowSelection {
  /// Indices into Analysis::flows, grouped by responder in the order of `responders`.
  std::vector<std::size_t> flows;
  /// Sorted by address.
  std::vector<IpAddress> requesters;
  /// The responder of the flow with the most severe findings comes first.
  std::vector<IpAddress> responders;
  /// How many of the capture's flows were not selected.
  std::size_t left_out = 0;
  /// Starts at the first request, or at an earlier pause that held it back.
  analysis::Span span;
  Time first_request;

  bool has(std::size_t flow) const;
  /// Converts a time in the capture to an offset from the start of the scenario.
  Duration offset_of(Time time) const { return std::max(time - span.from, Duration::zero()); }
};

/// Selects flows in order of importance, as long as the bench has receivers for them. Throws
/// InputError if the capture has no flow that can be replayed.
FlowSelection select_flows(const analysis::Analysis& capture, const BenchInfo& bench);

/// One QP for each selected flow, without any limit on its rate or depth. On a bench with several
/// senders or receivers, `rotation` chooses which device stands for which captured host.
std::vector<DraftQp> draft_qps(const analysis::Analysis& capture, const FlowSelection& selection,
                               const BenchInfo& bench, Play play, std::size_t rotation);

}  // namespace rocelab::reproduce
