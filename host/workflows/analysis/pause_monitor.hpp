#pragma once

#include <map>

#include "wire/pause.hpp"
#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// Tracks the PFC state of each port and priority, and detects pause storms: bursts of at least
/// four frames that pause a priority for 1 ms or more, and for at least 80% of the time.
class PauseMonitor {
 public:
  /// `link_rate` sets the length of a pause quantum. Returns false if the frame
  /// is a mirror's duplicate of the previous one.
  bool add(Mac source, const Pause& pause, const FrameTime& now, Rate link_rate);

  /// Whether any priority was paused at or after this time.
  bool paused_since(Time time) const { return paused_until_ && *paused_until_ >= time; }
  void report(Analysis& analysis);

 private:
  /// A series of pauses with only short gaps between them.
  struct Burst {
    FrameTime first;
    FrameTime last;
    std::uint64_t frames = 0;
    /// When the latest pause ends.
    Time until;
    /// The total time that the burst keeps the priority paused.
    Duration paused{};
    /// The index of the burst's latest pause in `spans_`.
    std::size_t span = 0;

    bool is_storm() const;
  };
  struct PriorityState {
    Burst burst;
    /// The storm with the longest total pause.
    Burst worst;
    std::uint64_t storms = 0;

    void end_burst();
  };

  void restart_timer(PriorityState& state, Duration pause_time, const FrameTime& now);

  std::map<std::pair<Mac, Priority>, PriorityState> states_;
  /// The latest end of a pause, over all ports and priorities.
  std::optional<Time> paused_until_;
  std::vector<Span> spans_;
  /// The previous pause frame. A duplicate is recognised by this and by `last_frame_`.
  std::pair<Mac, Pause> last_pause_;
  /// The time of `last_pause_`.
  FrameTime last_frame_;
};

}  // namespace rocelab::analysis
