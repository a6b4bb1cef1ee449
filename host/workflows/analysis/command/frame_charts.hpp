#pragma once

#include <map>

#include "wire/capture/captured_frame.hpp"
#include "workflows/analysis/analysis.hpp"
#include "workflows/analysis/command/ladders.hpp"
#include "workflows/analysis/psn_gaps.hpp"

namespace rocelab {

/// Builds charts from a stream of frames: ladders around the first events of each kind, and PSNs
/// and rates over time. Its memory does not grow with the number of frames.
class FrameCharts {
 public:
  /// Takes the frames of a single tap.
  void add(const CapturedFrame& frame);
  /// Takes a frame's number, its time since the first frame, and its contents.
  void add(std::uint64_t number, double time_ns, const Dissection& frame);
  void draw(Charts& charts);

 private:
  static constexpr std::size_t max_flows_drawn = 8;
  /// The index in `lines_` of the sum of all flows.
  static constexpr std::size_t totals_line = max_flows_drawn;

  /// One flow's traffic during one time step of the charts.
  struct Step {
    double bits = 0;
    /// Two points of time and PSN: the step's lowest PSN, and its highest.
    Points extremes;

    void take(const std::array<double, 2>& point) {
      if (extremes.empty()) extremes.assign(2, point);
      if (point[1] < extremes[0][1]) extremes[0] = point;
      if (point[1] > extremes[1][1]) extremes[1] = point;
    }
  };

  struct Flow {
    Psn last_psn;
    /// The distance from the flow's first PSN to `last_psn`.
    std::int64_t relative_psn = 0;
    /// The flow's index in `lines_`. It is not drawn if this is `max_flows_drawn` or more.
    std::size_t line = 0;
    bool last_was_read = false;
    /// One past the highest `relative_psn` so far, and the PSNs below it that have not been seen.
    std::int64_t highest_end = 0;
    analysis::PsnGaps gaps;
  };

  Step& step_of(std::size_t line, double time);
  void track(FrameSummary& summary, double bits);

  std::uint64_t frames_ = 0;
  std::chrono::nanoseconds first_stamp_{};
  Ladders ladders_;
  /// Keyed by source, destination, destination QP, and whether the packets are requests.
  std::map<std::tuple<IpAddress, IpAddress, Qpn, bool>, Flow> flows_;
  Words line_names_;
  /// The length of one time step. It doubles whenever the capture outgrows the steps.
  double step_ns_ = 1;
  /// One line for each flow that is drawn, and a last one for the sum of all flows.
  std::array<std::vector<Step>, max_flows_drawn + 1> lines_;
};

/// Analyzes captures, and appends the charts of their frames to `charts`.
analysis::Analysis analyze_and_draw(const Words& paths, Charts& charts,
                                    std::optional<Rate> link_rate = {});

}  // namespace rocelab
