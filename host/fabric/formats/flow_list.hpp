#pragma once

#include "fabric/formats/line_reader.hpp"
#include "fabric/topology/topology.hpp"
#include "fabric/traffic/traffic.hpp"

namespace rocelab::fabric {

/// One flow as a file states it. `line` is its line number there.
struct ListedFlow {
  std::uint32_t source = 0;
  std::uint32_t destination = 0;
  Bytes size;
  Nanoseconds start{};
  std::size_t line = 0;
  /// Empty if the file gives no job name.
  std::string job;
  /// These three are not simulated. They are kept only for converting between formats.
  std::optional<std::uint32_t> priority;
  std::optional<std::uint32_t> port;
  std::optional<std::uint32_t> id;
};

/// The contents of a flow file, not yet tied to a topology.
struct FlowList {
  std::string path;
  std::vector<ListedFlow> flows;
  /// If set, GPUs are identified by rank, from 0 to `ranks` - 1, as in htsim. Otherwise they are
  /// identified by NodeInfo::number.
  std::optional<std::uint32_t> ranks;
};

/// The readers and writers throw an InputError that names the offending line.
FlowList read_csv_flows(const Source& source);
FlowList read_hpcc_flows(const Source& source);
FlowList read_htsim_flows(const Source& source);
FormattedFile write_csv_flows(const FlowList& list);
FormattedFile write_hpcc_flows(const FlowList& list);
FormattedFile write_htsim_flows(const FlowList& list);

/// Converts the flows to ranks or, if `by_ranks` is false, to node numbers. Throws InputError if a
/// source or destination is not a GPU.
FlowList renumbered(FlowList list, const Topology& topology, bool by_ranks);
Traffic traffic_of(const FlowList& list, const Topology& topology);
/// Lists the flows, with GPUs identified by rank. Throws InputError if a stage waits for another,
/// which a flow file cannot express.
FlowList list_of(const Traffic& traffic, std::uint32_t gpus);

}  // namespace rocelab::fabric
