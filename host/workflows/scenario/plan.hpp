#pragma once

#include "testbed/endpoint/endpoint.hpp"
#include "transport/switch.hpp"
#include "workflows/scenario/scenario.hpp"

namespace rocelab {

/// The QPs of one flow that run on one sender. A flow with `senders = 4` has four streams.
struct Stream {
  const Flow* flow = nullptr;
  std::size_t flow_index = 0;
  /// Which instance of the sender device the stream runs on.
  std::size_t copy = 0;
  /// The run-wide number of the stream's first QP.
  std::size_t first_qp = 0;
  /// The sender's workload. The receiver's differs only in its role; see `workload_of`.
  Workload workload;
  /// Indices into Cabling::seats. Empty means that the tester plays this end.
  std::optional<std::size_t> sender;
  std::optional<std::size_t> receiver;
  /// The delay from the flow's start to the start of this stream's first QP.
  Duration offset{};
  /// The rate of the link on which the payload is transmitted.
  Rate line_rate;

  Workload workload_of(Role role) const;
};

/// How a scenario will be run on a testbed. Making a plan sends no frame and contacts no host. The
/// scenario must outlive its plan.
struct Plan {
  Cabling cabling;
  Network network;
  std::vector<Stream> streams;
  /// The tester's configuration when it plays the sender or the receiver.
  EndpointOptions endpoint;
  /// The tester's configuration when it plays the switch.
  std::optional<SwitchBehaviour> in_line;

  /// One message for each default that was changed to suit the bench.
  Words notes;
  /// The commands that the run will start on real hosts.
  Words commands;
  Rerouting rerouting;
  /// The expected payload traffic if nothing is lost. Unlimited flows are not included.
  std::uint64_t packets = 0;
  Bytes wire_bytes;
  /// Bounds on the run's duration, from its first frame.
  Duration min_time{};
  Duration max_time{};
  /// The combined wire rate of the payload when all flows are sending.
  Rate peak_rate;
};

/// Throws InputError if the scenario cannot be met as it is written.
Plan make_plan(const Scenario& scenario, const Testbed& testbed);

}  // namespace rocelab
