#pragma once

#include "fabric/formats/flow_list.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

enum class Format : std::uint8_t {
  graphml,
  dot,
  hpcc,
  simai,
  htsim,
  astra_sim,
  csv,
  hpcc_flows,
  htsim_flows,
  simai_workload,
  jobs,
};

inline Words format_names() {
  return {"graphml", "dot",        "hpcc",        "simai",          "htsim", "astra-sim",
          "csv",     "hpcc-flows", "htsim-flows", "simai-workload", "jobs"};
}
inline std::string name_of(Format format) {
  return format_names()[static_cast<std::size_t>(format)];
}

enum class Content : std::uint8_t { topology, flows, jobs };

inline Content content_of(Format format) {
  return format <= Format::astra_sim     ? Content::topology
         : format <= Format::htsim_flows ? Content::flows
                                         : Content::jobs;
}

/// All below throw InputError.
Source read_source(const std::string& path);
/// By what it holds, whatever its name. What is nothing else is taken for CSV.
Format format_of(const Source& source);
/// Of a file that is to be written.
std::optional<Format> format_named_like(const std::string& path);

Blueprint read_blueprint(const Source& source, const LinkTerms& usual);
FlowList read_flows(const Source& source);
/// A job's percentage is of `gpus`.
std::vector<TrainingJob> read_training_jobs(const Source& source, std::uint32_t gpus);

Written write_topology(const Topology& topology, Format format);
Written write_flows(const FlowList& list, Format format);
/// `source` has jobs.
Written rewrite_jobs(const Source& source, std::uint32_t gpus, Format format);

}  // namespace rocelab::fabric
