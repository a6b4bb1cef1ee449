#pragma once

#include <functional>

#include "common/text.hpp"
#include "wire/capture/byte_source.hpp"
#include "wire/capture/captured_frame.hpp"

namespace rocelab {

/// The problems found while reading a set of capture files.
struct CaptureSummary {
  /// One warning for each file that could not be read to its end.
  Words warnings;
  /// Frames that the capturing programs dropped.
  std::uint64_t dropped = 0;
};

using FrameVisitor = std::function<void(const CapturedFrame&)>;

inline constexpr std::size_t max_capture_files = 512;

/// Visits the frames of pcap and pcapng files, plain or compressed, in one pass. The files are
/// merged by timestamp, and each keeps its own order. "-" is standard input. Throws InputError,
/// before any frame is visited, if a file is not a capture.
CaptureSummary read_captures(const Words& paths, const FrameVisitor& visit);
CaptureSummary read_capture(const std::string& name, std::unique_ptr<ByteStream> stream,
                            const FrameVisitor& visit);

}  // namespace rocelab
