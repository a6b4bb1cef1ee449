// Measures the lowest rate to which CNPs can bring a sender.

#include <algorithm>
#include <cmath>

#include "mechanisms/congestion_control/probe/rate_control.hpp"

namespace rocelab::dcqcn {
namespace {

/// How long the rate may take to settle. At the lowest min_rate, a burst of 64 KiB takes over half
/// a second, and two readings need five bursts.
constexpr Duration floor_timeout = 8s;
constexpr std::int64_t max_cnps = 600'000;

/// Keeps CNPs flowing to one stream, and reads its rate.
class Throttle {
 public:
  explicit Throttle(Sender& sender)
      : sender_(sender),
        trial_(sender, {.mtu = 256, .at_full_rate = false}),
        next_(trial_.start()) {}

  /// Sends a CNP every `gap` for `span`, and returns early enough to schedule the next ones.
  void send(Duration span, Duration gap) {
    cnps_ += span / gap;
    if (cnps_ > max_cnps || next_ > trial_.start() + floor_timeout) {
      throw Unmeasurable("the sender's rate did not settle under continuous CNPs",
                         Absence::unknown_behaviour, rate_curve(trial_.frames(), trial_.start()));
    }
    next_ = trial_.send_cnps(next_, span, gap);
    sender_.rig.loop().run_until(next_ - 50us - 2 * sender_.rig.round_trip());
  }

  /// Returns the rate while a CNP comes every `gap`. It is read over at least one whole burst, and
  /// for so long that the timestamps' noise moves it by under half a percent.
  Reading read(Duration gap) {
    const Duration least_span = std::max<Duration>(200us, 400 * sender_.noise);
    const Time from = next_ + sender_.max_delay;
    for (;;) {
      send(std::max<Duration>(200us, (next_ - from) / 8), gap);
      const std::vector<StreamFrame> bursts = trial_.bursts(from);
      if (bursts.size() < 2 || bursts.back().at - bursts.front().at < least_span) continue;
      const RateFit fit(bursts);
      const double error =
          fit.worst_error(std::max(sender_.noise, fit.jitter())) + fit.rate() / 1000;
      return {fit.rate() - error,
              fit.rate() + error,
              {evidence_of(bursts[bursts.size() - 2]), evidence_of(bursts.back())}};
    }
  }

 private:
  Sender& sender_;
  Trial trial_;
  /// When the next CNP is due.
  Time next_;
  std::int64_t cnps_ = 0;
};

}  // namespace

/// Dense CNPs keep DCQCN's alpha high and its cuts deep. But at a low rate the bursts are far
/// apart, so a reading takes long, and sparse CNPs hold the rate meanwhile. The rate is at its
/// minimum once another, longer stretch of dense CNPs leaves it unchanged.
Measurement measure_min_rate(Sender& sender, Duration descent, Duration holding_gap) {
  Throttle throttle(sender);
  throttle.send(sender.max_delay + descent, cnp_gap);
  Reading earlier = throttle.read(holding_gap);
  for (;;) {
    descent = std::min<Duration>(2 * descent, 50ms);
    throttle.send(descent, cnp_gap);
    Reading later = throttle.read(holding_gap);
    if (std::abs(later.middle() - earlier.middle()) < later.middle() / 200) {
      later.low = std::min(later.low, earlier.low);
      later.high = std::max(later.high, earlier.high);
      return median_of(Rate(), {std::move(later)});
    }
    earlier = std::move(later);
  }
}

}  // namespace rocelab::dcqcn
