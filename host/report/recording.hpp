#pragma once

#include "capture/ring.hpp"
#include "report/report.hpp"

namespace rocelab {

/// What `capture` did.
struct MirrorRecording {
  /// Empty if nothing was written.
  std::optional<std::string> path;
  std::uint64_t seen = 0;
  std::uint64_t kept = 0;
  std::uint64_t bad_icrcs = 0;
  std::uint64_t dropped_by_mirror = 0;
  std::uint64_t dropped_by_port = 0;
  std::uint64_t dropped_by_engine = 0;
  /// Its frame is counted in the file.
  std::optional<CaptureRing::Fired> trigger;
  /// Why it ended early, if it did.
  std::optional<std::string> interruption;
};

std::string to_text(const MirrorRecording& recording, const Provenance& provenance);
std::string to_json(const MirrorRecording& recording, const Provenance& provenance);

}  // namespace rocelab
