#pragma once

#include "mechanisms/congestion_control/probe/cnp_trial.hpp"
#include "probing/samples.hpp"

// The parts of the experiment on a sender's response to CNPs.
namespace rocelab::dcqcn {

/// How long to wait for a cut. It covers the largest cnp_reaction, plus the largest cut_period,
/// plus the time for which a token bucket can hide a cut.
inline constexpr Duration reaction_timeout = 1700us;

/// What a lone CNP did to a new QP. Delays count from the CNP's first bit, at the tester.
struct Cut {
  /// The share of the full rate that was left.
  Reading share;
  /// Whether the lower rate lasted for three bursts or more. If not, `share` comes from a single
  /// gap, which ended at `share_until`, and an increase may have shortened that gap.
  bool is_steady = false;
  Duration share_until{};
  /// When the lines that fit the full rate and the lower rate intersect, and the error of that.
  Duration crossing{};
  Duration error{};
  /// When the stream first paused: the time at which a frame was due at the full rate, but did not
  /// come.
  Duration first_gap{};
  /// The time of one frame and of one burst at the full rate.
  Duration frame{};
  Duration burst{};
  /// The peak-to-peak noise of the bursts at the lower rate.
  Duration jitter{};
  TracedPacket cnp;
};

/// Sends a new QP one CNP, or none if `with_cnp` is false, and waits up to `timeout` for a lasting
/// fall of its rate. The first such fall also tells `sender` the size of its bursts.
std::optional<Cut> watch_cut(Sender& sender, double phase, Duration timeout, bool with_cnp = true);

/// The traits cnp_reaction and first_cut, and the trials that they come from.
struct FirstCuts {
  Measurement reaction;
  Measurement share;
  /// If set, `share` is valid only if no increase comes this soon after a cut.
  std::optional<Duration> share_read_until;
  std::vector<Cut> cuts;
};

/// Repeats the `first` cut on new QPs, and fills in the delays, the noise and the share of
/// `sender`.
FirstCuts measure_first_cuts(Sender& sender, const Cut& first);

/// Times the first stop that a lone CNP causes in a sender that is held by a window, within
/// `timeout`. Returns nothing if there is no such stop.
std::optional<Measurement> measure_window_reaction(Sender& sender, Duration timeout);

/// Returns for how long CNPs must be sent to bring the rate below `share` of the full rate. The
/// search starts at `at_least`. Returns nothing if a few milliseconds are not enough.
std::optional<Duration> cnp_duration_for_share(Sender& sender, double share,
                                               Duration at_least = {});

/// How the rate increases after a cut.
struct Increases {
  /// The trait `increase_period`.
  Measurement period;
  /// The period of the timer behind the increases, even if they are not DCQCN's.
  std::optional<Duration> timer;
  /// Whether the increases shrink as they approach a target, as DCQCN's do.
  bool has_fast_recovery = false;
  /// The timer does not restart at a cut, so an increase may come at any time.
  bool runs_free = false;
  /// For a timer that a cut restarts: increase n comes n periods plus `offset` after the visible
  /// cut. It is zero or negative.
  Duration offset{};
  /// The usual time from a cut to the first increase of any cause.
  Duration first_after{};
};

Increases measure_increases(Sender& sender);

struct CutPeriod {
  Measurement period;
  /// A CNP that comes too soon still causes a cut, once the period has passed.
  bool defers = false;
};

/// Finds the cut period by counting cuts: it searches for the earliest CNP that gets a cut of its
/// own. Returns nothing if no such moment can be found twice.
std::optional<CutPeriod> count_cut_period(Sender& sender, const Increases& increases);
/// Times the cuts under continuous CNPs. Returns nothing if bursts or noise blur them.
std::optional<Measurement> time_cut_period(Sender& sender);
/// If the sender cuts only at the ticks of a free-running timer, returns that timer's period.
/// `cuts` are first cuts on new QPs.
std::optional<Measurement> cut_period_from_delays(Sender& sender, std::vector<Cut> cuts);

/// Whether continuous CNPs cut deeper than they could if `period` were the cut period.
bool cuts_more_often_than(Sender& sender, Duration period);
/// For a sender whose jitter hides its cut period: returns an upper bound on that, if there is one.
std::optional<Measurement> bound_cut_period(Sender& sender);

/// Lowers the sender's target rate, and measures the target's first growth after fast recovery.
Measurement measure_additive_step(Sender& sender, const Increases& increases,
                                  const CutPeriod& cuts);

/// Throttles one QP with CNPs, and finds which other QPs slow down too.
Measurement measure_rate_scope(Sender& sender);

/// Sends CNPs until the rate stops falling. It first sends them densely for `descent`. A CNP every
/// `holding_gap` must be enough to keep the rate from rising.
Measurement measure_min_rate(Sender& sender, Duration descent, Duration holding_gap);

/// Whether CNPs cut a window, judged by whether the gaps that a lone CNP causes grow with the round
/// trip. A smaller window stops the sender for a part of each round trip. A lower rate gives the
/// same gaps whatever the round trip is.
bool cuts_a_window(Sender& sender, const Cut& cut);
/// Whether continuous CNPs slow the sender at all, on this cable or with a longer round trip.
bool is_slowed_by_cnps(Sender& sender);
/// Measures a sender that is not DCQCN on a rate, for the reason `why`. It may ignore CNPs.
Fingerprint measure_non_dcqcn_sender(Sender& sender, const std::string& why);
/// Like `measure_min_rate`, for a sender whose increases follow no known rule.
Measurement measure_non_dcqcn_min_rate(Sender& sender);

/// Times the increases by average rates, which timestamps that are off by microseconds still show.
Measurement increase_period_from_averages(Sender& sender);
/// The whole experiment, for a sender behind a shared switch.
Fingerprint measure_through_switch(Rig& rig);

/// Returns the value of a measured time, if it has one.
std::optional<Duration> time_of(const Measurement& measurement);
/// Returns a measurement with the bounds `low` and `high`. Its value is `likely`, clamped to them.
Measurement time_between(Duration low, Duration likely, Duration high,
                         std::vector<Evidence> evidence);

}  // namespace rocelab::dcqcn
