#pragma once

#include "workflows/analysis/pause_timeline.hpp"

namespace rocelab::analysis {

/// Follows the pause frames of a link whose rate may be unknown. A pause's length depends on that
/// rate, and the evidence for it may come late. So a timeline is kept for each standard rate, and
/// one is chosen at the end.
class PauseMonitor {
 public:
  explicit PauseMonitor(std::optional<Rate> link_rate);

  /// Returns false if the frame is a mirror's duplicate of the previous one.
  bool add(Mac source, const Pause& pause, const FrameTime& now);
  /// Takes each payload packet. `peak` is the highest wire rate to its destination so far.
  void note_payload(Mac source, std::uint8_t traffic_class, Time time, Rate peak) {
    const Priority priority = priority_of(traffic_class);
    if (running_pauses_[priority].quanta > 0) note_traffic_in_pause(source, priority, time);
    last_payloads_[priority] = {source, time};
    if (peak <= peak_) return;
    peak_ = peak;
    choose_rate();
  }

  /// Whether any priority was paused at or after this time.
  bool paused_since(Time time) const { return timelines_[chosen_].paused_since(time); }
  void report(Analysis& analysis);

 private:
  /// Pause frames that one port repeats at a steady period, with no resume and no traffic between.
  struct Refreshes {
    Time last;
    std::uint16_t quanta = 0;
    Duration period{};
    unsigned count = 0;
  };

  /// A priority's latest pause. Its `quanta` are zero once traffic has resumed.
  struct RunningPause {
    Mac source{};
    Time since;
    std::uint16_t quanta = 0;
  };

  void note_refresh(Mac source, Priority priority, std::uint16_t quanta, Time now);
  void note_traffic_in_pause(Mac source, Priority priority, Time now);
  void choose_rate();

  /// In ascending order of rate.
  std::vector<PauseTimeline> timelines_;
  std::size_t chosen_ = 0;
  LinkRate::Basis basis_ = LinkRate::Basis::given;
  /// The highest wire rate of the traffic, and the lowest link rate at which each pause has run out
  /// by the time that traffic resumes.
  Rate peak_;
  Rate rate_by_expiry_;
  std::array<RunningPause, priority_count> running_pauses_{};
  /// The rate that the longest series of refreshes implies, and the length of that series.
  std::optional<Rate> refresh_rate_;
  unsigned max_refreshes_ = 0;
  std::map<Mac, Rate> refresh_rates_;
  std::map<std::pair<Mac, Priority>, Refreshes> refreshes_;
  /// The source and the time of each priority's latest payload packet.
  std::array<std::pair<Mac, Time>, priority_count> last_payloads_{};
  /// The previous pause frame and its time, by which a duplicate is recognised.
  std::tuple<Mac, Pause, Time> last_pause_;
};

}  // namespace rocelab::analysis
