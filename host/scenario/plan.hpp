#pragma once

#include "connect/endpoint.hpp"
#include "roles/switch.hpp"
#include "scenario/scenario.hpp"

namespace rocelab {

/// The part of a flow that one sender sends.
struct Stream {
  const Flow* flow = nullptr;
  std::size_t flow_index = 0;
  /// Which copy of the sender it runs on, and the number of its first QP in the run.
  std::size_t copy = 0;
  std::size_t first_qp = 0;
  /// The sender's. It is the receiver's too, but for the role.
  Workload workload;
  /// In the Cabling. Empty is the tester.
  std::optional<std::size_t> sender;
  std::optional<std::size_t> receiver;
  /// Its first QP starts this long after its flow does.
  Duration offset{};
  /// Of the link that its payload leaves by.
  Rate line_rate;

  Workload workload_of(Role role) const;
};

/// How a scenario is to be played on a testbed, worked out without touching either a wire or a
/// host. The scenario must outlive it.
struct Plan {
  Cabling cabling;
  Network network;
  std::vector<Stream> streams;
  /// The tester as sender or receiver, or as switch.
  EndpointOptions endpoint;
  std::optional<SwitchTerms> in_line;

  /// One line for each default that gave way to the bench.
  Words notes;
  Words commands;
  Rerouting rerouting;
  /// Of the payload, with no loss; without the flows that are endless.
  std::uint64_t packets = 0;
  Bytes wire_bytes;
  /// No run is quicker, or lasts longer once it has begun.
  Duration least_time{};
  Duration most_time{};
  /// Of the payload of all flows at once.
  Rate peak_rate;
};

/// Throws InputError if the scenario cannot be met as it is written.
Plan make_plan(const Scenario& scenario, const Testbed& testbed);

}  // namespace rocelab
