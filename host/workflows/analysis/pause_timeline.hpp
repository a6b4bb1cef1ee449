#pragma once

#include <functional>
#include <map>

#include "wire/pause.hpp"
#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// Tracks the PFC state of each port and priority, on a link of one rate.
///
/// A storm is a burst of at least four frames that pause a priority for 1 ms or more, and for at
/// least 80% of the time. Short of that, a priority that is paused repeatedly is reported if that
/// takes a tenth of the time: 100 us or more of the whole capture, or 1 ms or more of one episode.
class PauseTimeline {
 public:
  /// `link_rate` sets the length of a pause quantum.
  explicit PauseTimeline(Rate link_rate) : link_rate_(link_rate) {}

  void add(Mac source, const Pause& pause, const FrameTime& now);
  Rate link_rate() const { return link_rate_; }

  /// Whether any priority was paused at or after this time.
  bool paused_since(Time time) const { return paused_until_ && *paused_until_ >= time; }
  /// The first few periods in which any priority was paused.
  const std::vector<Span>& spans() const { return spans_; }
  /// Adds the pauses of those ports whose links run at this timeline's rate.
  void report(Analysis& analysis, const std::function<bool(Mac)>& is_on_this_rate);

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
    double share() const { return ratio(paused, until - first.time); }
    void add(const Burst& later);
  };
  struct PriorityState {
    Burst burst;
    /// The storm with the longest total pause.
    Burst worst;
    std::uint64_t storms = 0;
    /// The sum of all bursts. An episode is the sum of those with under 10 ms between them.
    Burst total;
    Burst episode;
    /// The episode with the longest total pause, among those that are worth reporting.
    Burst worst_episode;

    void end_burst();
  };

  /// The worst pausing of one priority, and the time that it is a share of.
  struct Report {
    Priority priority = 0;
    std::uint64_t storms = 0;
    Burst worst;
    Duration span{};
  };

  /// The one finding for several priorities that were paused alike.
  Finding finding_of(Mac source, const std::vector<Report>& group) const;
  void restart_timer(PriorityState& state, Duration pause_time, const FrameTime& now);

  Rate link_rate_;
  std::map<std::pair<Mac, Priority>, PriorityState> states_;
  /// The latest end of a pause, over all ports and priorities.
  std::optional<Time> paused_until_;
  std::vector<Span> spans_;
};

}  // namespace rocelab::analysis
