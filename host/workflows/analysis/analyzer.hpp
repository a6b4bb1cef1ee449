#pragma once

#include <memory>

#include "wire/capture/reader.hpp"
#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

struct AnalyzerOptions {
  /// Inferred if it is empty.
  std::optional<Rate> link_rate;
  /// Whether to look for several taps and clocks, and to use later frames in judging earlier ones.
  /// That takes a few times as long.
  bool aligns = true;
  /// The names by which the result refers to the files, in the order of CapturedFrame::file.
  Words file_names;
  /// Is shown each RoCEv2 packet and pause frame once, in the order of analysis.
  std::function<void(const FrameTime&, const Dissection&)> observer;
};

/// Analyses a capture in a single pass. Memory grows with the number of connections, and with the
/// number of frames only up to the Aligner's window.
class Analyzer {
 public:
  explicit Analyzer(AnalyzerOptions options = {});
  Analyzer(const Analyzer&) = delete;
  Analyzer& operator=(const Analyzer&) = delete;
  ~Analyzer();

  /// This and `finish` throw InputError if the capture has too many connections.
  void add(const CapturedFrame& frame);
  /// Call this once, after the last frame.
  Analysis finish(const CaptureSummary& summary = {});
  /// After `finish`, whether the capture has signs that aligning it would change the result.
  bool needs_alignment() const;

 private:
  class Stages;
  std::unique_ptr<Stages> stages_;
};

/// Analyses capture files. They are first read without alignment, and read again only if they need
/// it. Throws InputError.
Analysis analyze(const Words& paths, AnalyzerOptions options = {});

}  // namespace rocelab::analysis
