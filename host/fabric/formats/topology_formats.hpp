#pragma once

#include "fabric/formats/lines.hpp"
#include "fabric/topology/topology.hpp"

// Readers throw an InputError that names the line. Writers throw one if the format would make it
// another network.
namespace rocelab::fabric {

/// HPCC's and SimAI's, which differ in their first line.
Blueprint read_link_list(const Source& source);
Written write_hpcc_topology(const Topology& topology);
Written write_simai_topology(const Topology& topology);

Blueprint read_htsim_topology(const Source& source);
Written write_htsim_topology(const Topology& topology);

Blueprint read_astra_sim(const Source& source);
Written write_astra_sim(const Topology& topology);

/// A cable that states no rate or latency has `usual`'s.
Blueprint read_graphml(const Source& source, const LinkTerms& usual);
Written write_graphml(const Topology& topology);
Written write_dot(const Topology& topology);

}  // namespace rocelab::fabric
