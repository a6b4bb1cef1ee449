#pragma once

#include <memory>

#include "probing/experiment.hpp"
#include "probing/sender_stream.hpp"

namespace rocelab::dcqcn {

using Frames = std::span<const StreamFrame>;

/// The gap between CNPs that are sent continuously. A NIC may drop CNPs that come less than a
/// microsecond apart.
inline constexpr Duration cnp_gap = 1050ns;

Duration scaled(Duration time, double factor);
double ratio(Duration time, Duration other);
/// Returns element `index` of the sequence 0, 1/2, 1/4, 3/4, 1/8 and so on. Its first 2^n elements
/// are evenly spaced, so trials can stop early and still cover all phases.
double spread_fraction(std::size_t index);

/// The sender under test, and what the experiment has learned of it so far.
struct Sender {
  Rig& rig;
  /// The rate in bit/s before any CNP, and how long a new QP takes to reach it.
  double full_rate = 0;
  Duration warm_up{};
  /// The MTU for trials that time a cut. A cut can be timed only to the nearest frame, so this is
  /// made smaller if the sender still reaches its full rate with shorter frames.
  std::uint32_t timing_mtu = 1024;

  /// What the sender sends back to back at a limited rate, in wire bytes and in frames.
  std::int64_t burst_bytes = 96'000;
  std::int64_t burst_frames = 1;
  /// The peak-to-peak error of the times at which bursts start, measured at a limited rate.
  Duration noise{};
  /// Bounds on the time from a CNP's first bit to its cut. They are measured at the tester, and so
  /// include the cable delays.
  Duration min_delay{};
  Duration max_delay{};
  /// The rate after the first cut, as a rough fraction of the full rate.
  double share = 0.5;

  /// A new QP inherits the rate and DCQCN's alpha from earlier ones, as it does where the whole
  /// port has one rate limiter. Only the very first CNP is then a first CNP, and the sender needs a
  /// `rest` before each trial.
  bool keeps_state = false;
  Duration rest = 2ms;

  /// How many trials have run, how many frames they received, and when the scheduled CNPs end.
  std::size_t trials = 0;
  std::size_t frames = 0;
  Time cnps_end;

  /// The time that this many bytes take at the full rate.
  Duration time_of(std::int64_t wire_bytes) const;
  /// Whether the tester has so many addresses that each trial can be a new destination.
  bool has_spare_addresses() const { return rig.capabilities().addresses >= 256; }
  /// Returns the index of the tester's address for a new QP.
  std::size_t next_address();
};

/// A stream on a new QP, which is ready for CNPs from `start` on.
class Trial : private boost::noncopyable {
 public:
  struct Options {
    std::uint32_t mtu = 1024;
    /// Where `start` falls within the time of a burst, from 0 to 1.
    double phase = 0;
    /// Whether to wait until the sender has recovered from earlier trials.
    bool at_full_rate = true;
  };

  /// Throws Unmeasurable if the sender does not return to its full rate.
  Trial(Sender& sender, const Options& options);
  ~Trial() { sender_.frames += stream_->frames().size(); }

  Time start() const { return start_; }
  /// The rate in bit/s just before `start`.
  double initial_rate() const { return initial_rate_; }
  SenderStream& stream() { return *stream_; }
  Frames frames() const { return stream_->frames(); }

  /// Like SenderStream::send_cnps.
  Time send_cnps(Time at, Duration span = {}, Duration gap = cnp_gap);
  /// Returns the frames so far that start a burst, from the time `from` on.
  std::vector<StreamFrame> bursts(Time from) const;
  /// Returns the lowest rate in bit/s over any `stretch` that starts from `from` to `until`.
  double lowest_rate(Time from, Time until, Duration stretch);

 private:
  void await_recovery();
  void open(std::uint32_t mtu);

  Sender& sender_;
  std::unique_ptr<SenderStream> stream_;
  double initial_rate_ = 0;
  Time start_;
};

/// Makes the tester's ACKs later by `delay` for as long as it exists. That lengthens the round
/// trip, which slows a sender that is held by a window, but not one that is held to a rate.
class LateAcks : private boost::noncopyable {
 public:
  LateAcks(Rig& rig, Duration delay);
  ~LateAcks() { port_.arm(usual_); }

 private:
  Port& port_;
  Reflexes usual_;
};

/// The steady rates of a stream, and the steps between them.
struct Staircase {
  std::vector<Frames> runs;
  std::vector<RateStep> steps;
  /// The noise that had to be allowed for.
  Duration noise{};
};

/// Splits `bursts` into runs of steady rate, raising the allowance for `noise` until the steps
/// between them are plausible. From the time `from` on, no CNP is left to undo an increase, so a
/// fall after a rise means that noise was mistaken for steps. If `cuts_are_over`, any fall means
/// that.
Staircase staircase_of(Frames bursts, Duration noise, Time from, bool cuts_are_over);

}  // namespace rocelab::dcqcn
