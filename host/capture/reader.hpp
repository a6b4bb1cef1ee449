#pragma once

#include <functional>

#include "base/text.hpp"
#include "capture/byte_source.hpp"
#include "capture/captured_frame.hpp"

namespace rocelab {

/// What the files say of themselves.
struct Reading {
  /// One for each file that could not be read to its end.
  Words warnings;
  /// By the programs that wrote them.
  std::uint64_t dropped = 0;
};

using FrameVisitor = std::function<void(const CapturedFrame&)>;

inline constexpr std::size_t most_capture_files = 512;

/// Visits the frames of pcap and pcapng files, plain or compressed, in one pass. Each file keeps
/// its order, and the one whose next frame is earliest goes next. "-" is standard input. Throws
/// InputError, before any frame is visited, if a file is no capture.
Reading read_captures(const Words& paths, const FrameVisitor& visit);
Reading read_capture(const std::string& name, std::unique_ptr<Inflow> inflow,
                     const FrameVisitor& visit);

}  // namespace rocelab
