#pragma once

#include <memory>

#include "wire/capture/reader.hpp"
#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// Analyses a capture in a single pass. Memory grows with the number of connections, not of frames.
class Analyzer {
 public:
  Analyzer();
  Analyzer(const Analyzer&) = delete;
  Analyzer& operator=(const Analyzer&) = delete;
  ~Analyzer();

  /// Throws InputError if the capture has too many connections.
  void add(const CapturedFrame& frame);
  /// Call this once, after the last frame.
  Analysis finish(const CaptureSummary& summary = {});

 private:
  class Pass;
  std::unique_ptr<Pass> pass_;
};

/// Analyses capture files. `on_frame` is called with each frame. Throws InputError.
Analysis analyze(const Words& paths, const FrameVisitor& on_frame = {});

}  // namespace rocelab::analysis
