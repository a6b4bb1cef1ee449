#pragma once

#include <deque>
#include <functional>

#include "workflows/analysis/alignment/connection_hints.hpp"
#include "workflows/analysis/alignment/duplicate_filter.hpp"
#include "workflows/analysis/alignment/hop_recorder.hpp"

namespace rocelab::analysis {

/// Turns the frames of several taps and clocks into one stream of packets, in which each packet
/// appears once and no effect precedes its cause.
///
/// It works on a window of frames. It merges the copies of each packet, corrects the times, sorts
/// the packets, and passes on the older half of them. A capture with one tap and one clock keeps
/// its order and its times.
class Aligner {
 public:
  /// The copies of a packet are certain to be matched if they are within half this many frames.
  static constexpr std::size_t window_frames = 1 << 19;

  /// Takes each packet's frame number, time, contents and hindsight.
  using Sink = std::function<void(std::uint64_t, Stamp, const Dissection&, const Hindsight&)>;

  Aligner(Words file_names, Sink sink) : hops_(std::move(file_names)), sink_(std::move(sink)) {}

  /// `resolution` is that of the timestamps so far.
  void add(std::uint64_t number, const CapturedFrame& captured, const Dissection& frame,
           Stamp resolution);
  /// Passes on the remaining packets, and adds the hops and the capture's defects to `result`.
  void finish(Analysis& result);

 private:
  Path* path_of(const Dissection& frame);
  void note_clock(Sighting& sighting);
  /// Passes on packets until at most `frames_left` frames remain.
  void release(std::size_t frames_left);
  /// Returns the leaders in the order in which they are to be analysed.
  std::vector<SightingIndex> align();

  void pass_on(Sighting& packet);

  Window window_;
  std::deque<Path> paths_;
  std::map<std::pair<IpAddress, IpAddress>, Path*> paths_by_hosts_;
  /// The paths that have sightings in the window.
  std::vector<Path*> active_paths_;
  std::map<std::pair<const Path*, Qpn>, std::uint32_t> directions_;
  DuplicateFilter duplicates_;
  HopRecorder hops_;
  RunDetector runs_;
  Sink sink_;
  Stamp resolution_{};
  std::uint32_t clock_period_ = 0;
  std::uint64_t copies_ = 0;
  std::uint64_t guessed_runs_ = 0;
};

}  // namespace rocelab::analysis
