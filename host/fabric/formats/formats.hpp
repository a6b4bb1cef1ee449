#pragma once

#include "fabric/formats/flow_list.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

/// `content_of` relies on this order: topologies first, then flows, then jobs.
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

/// Reads a whole input file. This and the readers and writers below throw InputError.
Source read_source(const std::string& path);
/// Detects a file's format from its contents, not its name. Anything unrecognised counts as CSV.
Format format_of(const Source& source);
/// The format that a file name's extension implies.
std::optional<Format> format_named_like(const std::string& path);

Blueprint read_blueprint(const Source& source, const LinkSpec& default_link);
FlowList read_flows(const Source& source);
/// A job size such as "25%" is relative to `gpus`.
std::vector<TrainingJob> read_training_jobs(const Source& source, std::uint32_t gpus);

FormattedFile write_topology(const Topology& topology, Format format);
FormattedFile write_flows(const FlowList& list, Format format);
/// Converts a job mix or a SimAI workload to `format`.
FormattedFile rewrite_jobs(const Source& source, std::uint32_t gpus, Format format);

}  // namespace rocelab::fabric
