#pragma once

#include "fabric/formats/lines.hpp"
#include "fabric/topology/topology.hpp"
#include "fabric/traffic/traffic.hpp"

namespace rocelab::fabric {

struct ListedFlow {
  std::uint32_t source = 0;
  std::uint32_t destination = 0;
  Bytes size;
  Nanoseconds start{};
  std::size_t line = 0;
  /// Empty if the file names none.
  std::string job;
  /// These change nothing here, and are kept for the formats that have them.
  std::optional<std::uint32_t> priority;
  std::optional<std::uint32_t> port;
  std::optional<std::uint32_t> id;
};

/// Flows as a file has them, with no topology.
struct FlowList {
  std::string path;
  std::vector<ListedFlow> flows;
  /// htsim's count of hosts. It numbers them from 0, where the others use the topology's numbers.
  std::optional<std::uint32_t> ranks;
};

/// Each throws an InputError that names the line.
FlowList read_csv_flows(const Source& source);
FlowList read_hpcc_flows(const Source& source);
FlowList read_htsim_flows(const Source& source);
Written write_csv_flows(const FlowList& list);
Written write_hpcc_flows(const FlowList& list);
Written write_htsim_flows(const FlowList& list);

/// The same flows, numbered by ranks or not. Throws InputError for an end that is no GPU.
FlowList renumbered(FlowList list, const Topology& topology, bool by_ranks);
Traffic traffic_of(const FlowList& list, const Topology& topology);
/// By ranks. Throws InputError if a flow waits for others.
FlowList list_of(const Traffic& traffic, std::uint32_t gpus);

}  // namespace rocelab::fabric
