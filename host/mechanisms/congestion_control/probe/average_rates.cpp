// Measures a sender's response to CNPs through a shared switch, or with a coarse clock.
//
// Either blurs every frame's time by microseconds, and a switch's other traffic also caps the
// sender's rate. So nothing here reads the gap between two frames. It compares average rates over
// long times, well below that cap.

#include <algorithm>
#include <cmath>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// Twice the longest increase_period, and the longest wait for a cut.
constexpr Duration rise_timeout = 12ms;
/// Thirty cuts at the longest cut_period.
constexpr Duration longest_train = 6ms;

/// A rise from one average rate to another, both in bit/s.
struct Rise {
  Time at;
  Duration error{};
  double rate_after = 0;
};

/// Plots the bytes received against time. A rise is a bend in that plot, and lies where the plot is
/// furthest below its chord. It counts if it is far deeper than the wobble on each side of it.
std::optional<Rise> find_rise(Frames frames, Time from, Time until) {
  constexpr std::int64_t steps = 256;
  constexpr double least_depth = 5;
  const Duration step = (until - from) / steps;
  std::vector<double> bytes;
  for (std::int64_t point = 0; point <= steps; ++point)
    bytes.push_back(
        static_cast<double>(frames_between(frames, Time(), from + point * step).back().bytes));
  const auto at = [&](std::int64_t point) { return bytes[static_cast<std::size_t>(point)]; };
  const auto slope = [&](std::int64_t first, std::int64_t last) {
    return (at(last) - at(first)) / static_cast<double>(last - first);
  };
  const auto below_chord = [&](std::int64_t point, std::int64_t first, std::int64_t last) {
    return at(first) + slope(first, last) * static_cast<double>(point - first) - at(point);
  };

  std::int64_t bend = 0;
  for (std::int64_t point = 1; point < steps; ++point) {
    if (below_chord(point, 0, steps) > below_chord(bend, 0, steps)) bend = point;
  }
  if (bend < steps / 16 || bend > steps - steps / 16) return {};
  auto wobble = static_cast<double>(frames[2].bytes - frames[1].bytes);
  for (std::int64_t point = 0; point < steps; ++point) {
    wobble = std::max(wobble, std::abs(point < bend ? below_chord(point, 0, bend)
                                                    : below_chord(point, bend, steps)));
  }
  if (below_chord(bend, 0, steps) < least_depth * wobble) return {};
  return Rise{from + bend * step,
              scaled(step, 1 + 2 * wobble / (slope(bend, steps) - slope(0, bend))),
              8 * slope(bend, steps) / ratio(step, 1s)};
}

std::optional<Rise> await_rise(Trial& trial, Time from, Duration timeout) {
  for (Duration span = 30us; span < timeout; span += span / 5) {
    trial.stream().watch_until(from + span);
    if (const std::optional<Rise> rise = find_rise(trial.frames(), from, from + span)) return rise;
  }
  return {};
}

/// Returns the end of the first stretch after `from` in which the sender has under a third of
/// `rate`. A stretch is long enough to hold the largest burst at that rate.
std::optional<Time> await_fall(Trial& trial, double rate, Time from, Time deadline) {
  const Duration stretch = std::max<Duration>(20us, scaled(8s, 100'000 / rate));
  for (Time end = from + stretch; end < deadline + stretch; end += stretch / 4) {
    trial.stream().watch_until(end);
    if (counted_rate(trial.frames(), end - stretch, end) < rate / 3) return end;
  }
  return {};
}

/// The time between two increases that followed each other, and the rate between them.
struct Spacing {
  Sample time;
  double rate = 0;
};

/// Times the increases of one QP after another. A cut that follows an increase lowers DCQCN's
/// target rate, so each round of a cut and an increase moves the next increases further below the
/// cap.
class IncreaseTimer {
 public:
  explicit IncreaseTimer(Sender& sender) : sender_(sender) {}

  Measurement measure() {
    constexpr std::size_t wanted = 7;
    for (int qp = 0; qp < 4 && spacings_.size() < wanted; ++qp) {
      Trial trial(sender_, {.mtu = sender_.timing_mtu, .at_full_rate = false});
      std::optional<double> rate = trial.initial_rate();
      for (int round = 0; round < 8 && rate > sender_.full_rate / 40 && spacings_.size() < wanted;
           ++round)
        rate = run_round(trial, rate.value_or(0));
    }
    if (std::optional<Measurement> period = agreed_period()) return *period;
    throw OutOfReach(
        "average rates do not show the steps by which the sender's rate recovers; use a card on a "
        "direct cable");
  }

 private:
  /// Returns the sender's rate after the round, or nothing if it did not fall and rise.
  std::optional<double> run_round(Trial& trial, double rate) {
    Time train_end;
    std::optional<Time> fallen;
    for (Duration train = cnp_gap; !fallen; train *= 2) {
      if (train > longest_train) return {};
      const Time start = sender_.rig.port(0).earliest(/*commands=*/3);
      train_end = trial.send_cnps(start, std::max(train, train_));
      fallen = await_fall(trial, rate, start, train_end + sender_.max_delay);
      train = train_ = std::max(train, train_);
    }
    const std::optional<Rise> first = await_rise(trial, std::max(*fallen, train_end), rise_timeout);
    if (!first) return {};
    longest_wait_ = std::max(longest_wait_, first->at - train_end);
    if (first->rate_after > sender_.full_rate / 2) return first->rate_after;

    const std::optional<Rise> second =
        await_rise(trial, first->at + first->error, std::min(4 * longest_wait_, rise_timeout));
    if (!second) return first->rate_after;
    const Duration time = second->at - first->at;
    const Duration error = first->error + second->error;
    const auto evidence = [&](const Rise& rise) {
      return evidence_of(frames_between(trial.frames(), Time(), rise.at).back());
    };
    spacings_.push_back({{time - error, time + error, {evidence(*first), evidence(*second)}},
                         counted_rate(trial.frames(), first->at, second->at)});
    return second->rate_after;
  }

  /// A timer gives the same spacing at any rate, which DCQCN's byte counter does not. And no cut
  /// waited much less than a spacing for its first increase, as it would if steps had been missed.
  std::optional<Measurement> agreed_period() {
    if (spacings_.empty()) return {};
    std::ranges::sort(spacings_, {}, [](const Spacing& one) { return one.time.middle(); });
    const Sample middle = spacings_[spacings_.size() / 2].time;
    std::vector<Spacing> agreeing;
    std::ranges::copy_if(spacings_, std::back_inserter(agreeing), [&](const Spacing& one) {
      return std::chrono::abs(one.time.middle() - middle.middle()) < middle.middle() / 8;
    });
    const auto [slowest, fastest] = std::ranges::minmax(agreeing, {}, &Spacing::rate);
    if (agreeing.size() < 4 || 3 * agreeing.size() < 2 * spacings_.size() ||
        fastest.rate < 1.5 * slowest.rate || middle.middle() > longest_wait_ * 3 / 2)
      return {};
    return time_between(std::min(middle.low, agreeing.front().time.middle()), middle.middle(),
                        std::max(middle.high, agreeing.back().time.middle()), middle.evidence);
  }

  Sender& sender_;
  /// The length of train that was last needed to bring the rate down.
  Duration train_{};
  /// The longest time from the end of a train to the next increase.
  Duration longest_wait_{};
  std::vector<Spacing> spacings_;
};

/// The frames that queue in the switch hide a cut until they have drained, so this is only an upper
/// bound. Returns nothing if continuous CNPs do not slow the sender.
std::optional<Measurement> bound_reaction(Sender& sender) {
  Trial trial(sender, {.mtu = sender.timing_mtu, .at_full_rate = false});
  const Time end = trial.send_cnps(trial.start(), longest_train);
  const std::optional<Time> fallen = await_fall(trial, sender.full_rate, trial.start(), end);
  if (!fallen) return {};
  sender.max_delay = *fallen - trial.start();
  return time_between({}, sender.max_delay / 2, sender.max_delay,
                      {evidence_of(trial.stream().await_sent(trial.start())),
                       evidence_of(frames_between(trial.frames(), Time(), *fallen).back())});
}

/// Returns what the switch lets through of a sender that gets no CNP, in bit/s.
double capped_rate(Rig& rig, std::uint32_t mtu) {
  SenderStream stream(rig, {.mtu = mtu});
  const Time from = stream.frames().front().at + 100us;
  stream.watch_until(from + 500us);
  const double rate = counted_rate(stream.frames(), from, from + 500us);
  if (rate == 0) throw OutOfReach("the switch in between let no steady stream through");
  return rate;
}

}  // namespace

Measurement increase_period_from_averages(Sender& sender) {
  return attempt([&] { return IncreaseTimer(sender).measure(); });
}

Fingerprint measure_through_switch(Rig& rig) {
  using namespace trait;
  Sender sender{.rig = rig, .noise = rig.lag().receiving + 1us};
  sender.full_rate = capped_rate(rig, sender.timing_mtu);
  Fingerprint found;
  for (const Trait trait :
       TraitList{sender_cnp_reaction, sender_first_cut, sender_cut_period, sender_increase_period,
                 sender_additive_step, sender_min_rate, sender_rate_scope}) {
    found[trait] =
        Measurement::failed("a switch in between hides it from average rates; use a direct cable",
                            Absence::unreachable);
  }
  const std::optional<Measurement> reaction = bound_reaction(sender);
  if (!reaction) {
    if (!is_slowed_by_cnps(sender)) found[sender_cnp_reaction] = Measurement::exactly(Beyond{});
    return found;
  }
  found[sender_cnp_reaction] = *reaction;
  const Measurement period = increase_period_from_averages(sender);
  Measurement floor = attempt([&] { return measure_other_min_rate(sender); });
  // Without a steady lowest rate, what CNPs cut may be a window, which has neither trait.
  if (!floor.value) return found;
  // A sender that may increase its rate between two cuts may not have reached its minimum.
  if (!period.value || period.interval.low <= sender_cut_period.range.high)
    floor.interval.low = std::min(floor.interval.low, sender_min_rate.range.low);
  found[sender_increase_period] = period;
  found[sender_min_rate] = std::move(floor);
  return found;
}

}  // namespace rocelab::dcqcn
