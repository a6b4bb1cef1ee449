#pragma once

#include <filesystem>

#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"
#include "wire/capture/pcap.hpp"
#include "wire/frame.hpp"
#include "workflows/analysis/analyzer.hpp"

namespace rocelab::test {

struct Stamped {
  std::chrono::nanoseconds time;
  Frame bytes;

  Packet packet() const { return parse_frame(bytes).value_or(ParsedFrame()).packet; }
  friend bool operator==(const Stamped&, const Stamped&) = default;
};
using Frames = std::vector<Stamped>;

inline Frames frames_of(const Words& paths) {
  Frames frames;
  read_captures(paths, [&](const CapturedFrame& frame) {
    frames.push_back({frame.since_epoch, {frame.bytes.begin(), frame.bytes.end()}});
  });
  return frames;
}

inline std::string write_pcap(const std::string& path, const Frames& frames) {
  PcapWriter file(path);
  for (const auto& [time, bytes] : frames) file.write(time, bytes, bytes.size());
  file.commit();
  return path;
}

inline analysis::Analysis analysis_of(const Frames& frames, LinkType link = LinkType::ethernet) {
  analysis::Analyzer analyzer;
  for (const auto& [time, bytes] : frames)
    analyzer.add({time, bytes, static_cast<std::uint32_t>(bytes.size()), link});
  return analyzer.finish();
}

/// "loss before" for a loss, and otherwise the kind's name.
inline Words findings_of(const analysis::Analysis& analysis) {
  constexpr std::array sides{"", " before", " after"};
  Words names;
  for (const analysis::Finding& finding : analysis.findings)
    names.push_back(name_of(finding.kind) + sides.at(static_cast<std::size_t>(finding.side)));
  return names;
}

/// Plays a scenario on the `model` engine, and leaves bench.toml and tap.pcap. Returns the tap's
/// path.
inline std::string tap_of(const Scratch& scratch, const std::string& scenario,
                          const std::string& bench = "") {
  const Finished run = rocelab({"run", scratch.write("played.toml", scenario), "--bench",
                                scratch.write("bench.toml", bench), "--engine", "model", "--tap",
                                scratch.path("tap.pcap")});
  if (run.status > 1) throw std::runtime_error(run.out + run.err);
  return scratch.path("tap.pcap");
}

inline Frames played(const std::string& scenario, const std::string& bench = "") {
  const Scratch scratch;
  return frames_of({tap_of(scratch, scenario, bench)});
}

inline std::string softroce_capture(const std::string& name) {
  return source_path("tests/data/softroce/" + name + ".pcap");
}

}  // namespace rocelab::test
