#pragma once

#include "fabric/formats/line_reader.hpp"
#include "fabric/topology/topology.hpp"

// Readers throw an InputError that names the line. Writers throw one if the format cannot represent
// the topology.
namespace rocelab::fabric {

/// Reads the format of HPCC or of SimAI. They differ only in their first line.
Blueprint read_link_list(const Source& source);
FormattedFile write_hpcc_topology(const Topology& topology);
FormattedFile write_simai_topology(const Topology& topology);

Blueprint read_htsim_topology(const Source& source);
FormattedFile write_htsim_topology(const Topology& topology);

Blueprint read_astra_sim(const Source& source);
FormattedFile write_astra_sim(const Topology& topology);

/// A cable that gives no rate or latency takes it from `default_link`.
Blueprint read_graphml(const Source& source, const LinkSpec& default_link);
FormattedFile write_graphml(const Topology& topology);
FormattedFile write_dot(const Topology& topology);

}  // namespace rocelab::fabric
