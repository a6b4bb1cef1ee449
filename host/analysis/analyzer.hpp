#pragma once

#include <memory>

#include "analysis/analysis.hpp"
#include "capture/reader.hpp"

namespace rocelab::analysis {

/// Takes a capture's frames in one pass. Its memory grows with the connections, and not with the
/// frames.
class Analyzer {
 public:
  Analyzer();
  Analyzer(const Analyzer&) = delete;
  Analyzer& operator=(const Analyzer&) = delete;
  ~Analyzer();

  /// Throws InputError past the limit of connections.
  void add(const CapturedFrame& frame);
  /// Call it once.
  Analysis finish(const Reading& reading = {});

 private:
  class Pass;
  std::unique_ptr<Pass> pass_;
};

/// `also` is shown each frame. Throws InputError.
Analysis analyze(const Words& paths, const FrameVisitor& also = {});

}  // namespace rocelab::analysis
