#include "fabric/formats/formats.hpp"

#include <cctype>
#include <filesystem>
#include <map>

#include "common/files.hpp"
#include "fabric/formats/job_mix.hpp"
#include "fabric/formats/simai_workload.hpp"
#include "fabric/formats/topology_formats.hpp"

namespace rocelab::fabric {
namespace {

bool is_number(const std::string& word) {
  return word.find_first_not_of("0123456789") == std::string::npos;
}

std::string content_name(Content content) {
  return std::array{"a topology", "flows", "jobs"}.at(static_cast<std::size_t>(content));
}

[[noreturn]] void refuse_content(const Source& source, Content wanted, const char* formats) {
  const Format format = format_of(source);
  LineReader lines(source);
  lines.next();
  if (format == Format::csv || format == Format::dot)
    lines.refuse("is not a known format for {}; use {}", content_name(wanted), formats);
  throw InputError("{}: holds {} ({}) instead of {}; name another file", source.path,
                   content_name(content_of(format)), name_of(format), content_name(wanted));
}

[[noreturn]] void refuse_to_write(Content content, Format format) {
  Words valid;
  for (std::size_t index = 0; index < format_names().size(); ++index) {
    if (content_of(static_cast<Format>(index)) == content) valid.push_back(format_names()[index]);
  }
  throw InputError("{} cannot be written as {}; use --to {}", content_name(content),
                   name_of(format), one_of(valid));
}

std::optional<Format> format_from_keyword(const Words& words) {
  const std::string key = lowercase(words[0].substr(0, words[0].find(':')));
  if (key == "connections" || (key.find("->") != std::string::npos && std::isdigit(key[0]) != 0))
    return Format::htsim_flows;
  if (key == "tiers" || key == "podsize") return Format::htsim;
  if (key == "npus_count" || (key == "topology" && join(words, "").starts_with("topology:")))
    return Format::astra_sim;
  if (key.starts_with("[[job")) return Format::jobs;
  return {};
}

}  // namespace

Source read_source(const std::string& path) {
  constexpr std::size_t max_mib = 256;
  Source source{path, read_text_file(path, max_mib)};
  if (trim(source.text).empty()) throw InputError("{}: is empty; check that it was saved", path);
  return source;
}

Format format_of(const Source& source) {
  // The first 64 KiB are enough to tell the formats apart.
  const Source start{source.path, source.text.substr(0, 1 << 16)};
  if (trim(start.text).starts_with('<')) return Format::graphml;
  LineReader lines(start);
  const Words first_line = lines.next();
  if (first_line.empty()) return Format::csv;
  if (first_line.back() == "{") return Format::dot;
  if (lowercase(join(first_line, " ")).find("all_gpus") != std::string::npos)
    return Format::simai_workload;
  // The files of HPCC and SimAI begin with a line of counts, and differ in how many it has.
  if (is_number(first_line[0]) && first_line.size() == 1) return Format::hpcc_flows;
  if (is_number(first_line[0]) && first_line.size() == 3) return Format::hpcc;
  if (is_number(first_line[0]) && first_line.size() == 6) return Format::simai;
  Words words = first_line;
  for (int line = 0; line < 12 && !words.empty(); ++line, words = lines.next()) {
    if (const std::optional<Format> format = format_from_keyword(words)) return *format;
  }
  return Format::csv;
}

std::optional<Format> format_named_like(const std::string& path) {
  const std::map<std::string, Format> by_extension{
      {".graphml", Format::graphml}, {".dot", Format::dot},        {".gv", Format::dot},
      {".topo", Format::htsim},      {".yml", Format::astra_sim},  {".yaml", Format::astra_sim},
      {".csv", Format::csv},         {".cm", Format::htsim_flows}, {".toml", Format::jobs}};
  const auto found = by_extension.find(lowercase(std::filesystem::path(path).extension().string()));
  return found == by_extension.end() ? std::nullopt : std::optional(found->second);
}

Blueprint read_blueprint(const Source& source, const LinkSpec& default_link) {
  switch (format_of(source)) {
    case Format::graphml: return read_graphml(source, default_link);
    case Format::hpcc:
    case Format::simai: return read_link_list(source);
    case Format::htsim: return read_htsim_topology(source);
    case Format::astra_sim: return read_astra_sim(source);
    default:
      refuse_content(source, Content::topology,
                     "GraphML, or the format of HPCC, SimAI, htsim or ASTRA-sim");
  }
}

FlowList read_flows(const Source& source) {
  switch (format_of(source)) {
    case Format::csv: return read_csv_flows(source);
    case Format::hpcc_flows: return read_hpcc_flows(source);
    case Format::htsim_flows: return read_htsim_flows(source);
    default: refuse_content(source, Content::flows, "CSV, or the format of HPCC or htsim");
  }
}

std::vector<TrainingJob> read_training_jobs(const Source& source, std::uint32_t gpus) {
  const Format format = format_of(source);
  if (format == Format::simai_workload)
    return {
        job_of(read_simai_workload(source), std::filesystem::path(source.path).stem().string())};
  if (format != Format::jobs && format_named_like(source.path) != Format::jobs)
    refuse_content(source, Content::jobs, "TOML with tables [[job]], or a SimAI workload");
  return read_job_mix(source, gpus);
}

FormattedFile write_topology(const Topology& topology, Format format) {
  switch (format) {
    case Format::graphml: return write_graphml(topology);
    case Format::dot: return write_dot(topology);
    case Format::hpcc: return write_hpcc_topology(topology);
    case Format::simai: return write_simai_topology(topology);
    case Format::htsim: return write_htsim_topology(topology);
    case Format::astra_sim: return write_astra_sim(topology);
    default: refuse_to_write(Content::topology, format);
  }
}

FormattedFile write_flows(const FlowList& list, Format format) {
  switch (format) {
    case Format::csv: return write_csv_flows(list);
    case Format::hpcc_flows: return write_hpcc_flows(list);
    case Format::htsim_flows: return write_htsim_flows(list);
    default: refuse_to_write(Content::flows, format);
  }
}

FormattedFile rewrite_jobs(const Source& source, std::uint32_t gpus, Format format) {
  if (content_of(format) != Content::jobs) refuse_to_write(Content::jobs, format);
  const bool has_layers = format_of(source) == Format::simai_workload;
  if (format == Format::simai_workload) {
    if (!has_layers)
      throw InputError("{} lacks the layers that SimAI needs; use --to jobs", source.path);
    return write_simai_workload(read_simai_workload(source));
  }
  FormattedFile written = write_job_mix(read_training_jobs(source, gpus));
  if (has_layers) written.lost.emplace_back("the layers and their order");
  return written;
}

}  // namespace rocelab::fabric
