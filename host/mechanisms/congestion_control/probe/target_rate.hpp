#pragma once

#include "mechanisms/congestion_control/probe/rate_control.hpp"

namespace rocelab::dcqcn {

/// A rate in bit/s, and its standard error.
struct Level {
  double rate = 0;
  double error = 0;
};

/// The steady rates around a cut that set DCQCN's target rate. A rate is missing if it was not
/// steady, or too brief to read.
struct Recovery {
  /// The rate before the cut, which the cut made the target.
  std::optional<Level> before;
  /// The rate after the cut, and then after each increase.
  std::vector<std::optional<Level>> levels;
  std::vector<Evidence> evidence;
};

/// Runs trials that lower the sender's target rate, and then record its recovery. A step of a few
/// Mb/s is far easier to measure at a low rate, and a byte counter adds fewer increases there.
///
/// A cut that follows an increase sets the target to the current rate. So the target falls with
/// each round, which is a run of CNPs and then a wait for an increase. After the rounds come two
/// lone CNPs with an increase between them, so that the times of the last cut and of the increases
/// are known.
class TargetLowerer {
 public:
  /// Chooses the rounds that lower the rate furthest, while still leaving enough bursts between two
  /// increases to read the rate.
  TargetLowerer(Sender& sender, const Increases& increases, const CutPeriod& cuts);

  /// Runs a trial through a number of `increases`. With `varied`, two rounds wait for more
  /// increases than usual, so that the rates differ from one trial to the next.
  Recovery watch_recovery(std::size_t increases, bool varied);
  /// The rates of the first trial.
  const Curve& curve() const { return curve_; }

 private:
  /// The times of the two lone CNPs.
  struct LastCuts {
    Time first;
    Time second;
  };

  LastCuts send_rounds(Trial& trial, bool varied);
  /// Returns how many bursts follow the last cut within a period, after the present rounds.
  double bursts_after_rounds();
  /// Whether the times of the increases can be predicted from that of the CNP. That takes a timer
  /// that restarts at a cut, a nearly constant reaction time, and almost no noise.
  bool can_predict_increases() const;
  /// Fits the rate between two times. Returns nothing if they hold too few bursts.
  std::optional<RateFit> fit_between(Frames bursts, Time from, Time until) const;
  /// Returns the time of the first increase after a cut at about `cut`.
  Time find_first_increase(Frames bursts, Time cut, std::size_t increases) const;

  Sender& sender_;
  const Increases& increases_;
  Duration period_;
  Duration cut_period_;
  bool defers_;
  std::uint32_t mtu_;
  /// For how long each round sends CNPs.
  std::vector<Duration> cnp_durations_;
  Curve curve_;
};

}  // namespace rocelab::dcqcn
