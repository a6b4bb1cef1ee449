#include <algorithm>
#include <cmath>
#include <map>

#include "mechanisms/timeouts/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/samples.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

// Only a fresh QP shows its first timeout, so each QP gives one sample.
constexpr std::uint32_t trial_qps = 12;
// How long to wait for a first retransmission: five times the largest ack_timeout that a sender can
// have.
constexpr Duration max_first_wait = 10s;
// If the retransmissions take longer than this, they are counted again at a lower timeout code.
constexpr Duration max_counting_time = 5s;
/// How many separate trials `first_timeout` runs on a host whose operating system sends the
/// packets.
constexpr std::size_t host_trials = 5;

/// Has a sender send one packet on each of its QPs, withholds the ACKs, and records every
/// transmission ("copy") of those packets. `min_silence` is the shortest silence that counts as the
/// end of the retransmissions.
class TimeoutTrial {
 public:
  explicit TimeoutTrial(Rig& sender, unsigned timeout_code = standard_timeout_code,
                        Duration min_silence = {})
      : sender_(sender),
        min_silence_(min_silence),
        session_(
            sender,
            {.role = Role::sender, .qps = trial_qps, .depth = 1, .timeout_code = timeout_code}),
        trace_(sender, 0) {
    sender.loop().run_until(sender.port(0).earliest(/*commands=*/0));
    sender.forget_lag();
    session_.job().go(Time());
  }

  /// Records copies until every QP has retransmitted more than `retry_limit` times, or the sender
  /// has gone silent. Returns false if it stops early, which it does once `max_time` has passed and
  /// every QP has retransmitted twice.
  bool listen(std::size_t retry_limit, Duration max_time = Duration::max()) {
    const std::vector<TracedPacket>& received = trace_.all(Direction::received);
    const Time start = sender_.loop().now();
    std::size_t processed = 0;
    Duration max_gap{};
    while (fewest_copies() <= retry_limit + 1) {
      if (fewest_copies() > 2 && sender_.loop().now() - start > max_time) return false;
      // Wait four times the longest timeout so far, since a backoff seldom more than doubles it.
      const Duration wait =
          max_gap > Duration::zero() ? std::max(4 * max_gap + 10ms, min_silence_) : max_first_wait;
      if (!sender_.await([&] { return received.size() > processed; }, wait)) break;
      const TracedPacket& traced = received[processed++];
      std::vector<TracedPacket>& copies = copies_[traced.connection];
      if (!copies.empty()) {
        if (traced.packet.psn != copies.front().packet.psn)
          throw Unmeasurable("the sender did not wait for an ACK, although its queue is one deep");
        max_gap = std::max(max_gap, traced.first_bit - copies.back().first_bit);
      }
      copies.push_back(traced);
    }
    if (fewest_copies() == 0) {
      throw Wedged(session_.job().failure().value_or("the sender did not send on every QP"));
    }
    return true;
  }

  /// Sends the withheld ACKs, and returns whether the sender goes on. A QP that has exhausted its
  /// retries stays silent. One that was still waiting sends its next message, and the workload is
  /// then run to its end.
  bool resumes_after_acks() {
    Port& port = sender_.port(0);
    trace_.clear();
    for (const Session::Qp& qp : session_.qps()) {
      Connection connection = port.connection(qp.local);
      connection.acknowledge = true;
      connection.expected_psn = qp.first_psn + 1;
      port.connect(qp.local, connection);
      session_.acknowledge(qp, qp.first_psn, port.earliest(/*commands=*/3));
    }
    const auto is_new = [&](const TracedPacket& traced) {
      const auto copies = copies_.find(traced.connection);
      return copies != copies_.end() && traced.packet.psn != copies->second.front().packet.psn;
    };
    const bool resumed =
        sender_.await([&] { return std::ranges::any_of(trace_.all(Direction::received), is_new); },
                      answer_timeout);
    if (resumed) session_.job().finish();
    return resumed;
  }

  /// The fewest and the most transmissions of any QP, counting the original.
  std::size_t fewest_copies() const {
    return copies_.size() < trial_qps ? 0 : copy_count_range().min;
  }
  std::size_t most_copies() const { return copy_count_range().max; }

  std::vector<Sample> first_timeouts() const {
    const Duration error = 2 * sender_.port(0).resolution() + sender_.lag().receiving;
    std::vector<Sample> samples;
    for (const auto& [qp, copies] : copies_) {
      const Duration timeout = copies.at(1).first_bit - copies[0].last_bit;
      samples.push_back(
          {timeout - error, timeout + error, {evidence_of(copies[0]), evidence_of(copies[1])}});
    }
    return samples;
  }

  /// Returns the backoff of each QP that retransmitted at least twice: the geometric mean of the
  /// ratios between successive timeouts.
  std::vector<Reading> backoffs() const {
    const auto error =
        static_cast<double>((2 * sender_.port(0).resolution() + sender_.lag().receiving).count());
    std::vector<Reading> readings;
    for (const auto& [qp, copies] : copies_) {
      if (copies.size() < 3) continue;
      const std::size_t last = copies.size() - 1;
      const auto timeout = [&sent = copies](std::size_t copy) {
        return static_cast<double>((sent[copy].first_bit - sent[copy - 1].last_bit).count());
      };
      // The product of the successive ratios is the last timeout over the first. `bias` moves those
      // two in opposite directions, to give a bound on the mean.
      const auto ratio = [&](double bias) {
        return std::pow(std::max(timeout(last) + bias, 0.0) / std::max(timeout(1) - bias, 1.0),
                        1 / static_cast<double>(last - 1));
      };
      readings.push_back({ratio(-error),
                          ratio(error),
                          {evidence_of(copies[last - 1]), evidence_of(copies[last])}});
    }
    return readings;
  }

  /// Returns the successive timeouts of one QP.
  Curve timeout_curve() const {
    Curve curve{"resend", "timeout_ns"};
    const std::vector<TracedPacket>& copies = copies_.begin()->second;
    for (std::size_t copy = 1; copy < copies.size(); ++copy) {
      curve.points.push_back(
          {static_cast<double>(copy),
           static_cast<double>((copies[copy].first_bit - copies[copy - 1].last_bit) / 1ns)});
    }
    return curve;
  }

  std::vector<Evidence> first_and_last_copy() const {
    const auto count = [](const auto& entry) { return entry.second.size(); };
    const std::vector<TracedPacket>& copies = std::ranges::max_element(copies_, {}, count)->second;
    if (copies.size() == 1) return {evidence_of(copies.front())};
    return {evidence_of(copies.front()), evidence_of(copies.back())};
  }

 private:
  std::ranges::min_max_result<std::size_t> copy_count_range() const {
    std::vector<std::size_t> counts;
    counts.reserve(copies_.size());
    for (const auto& [qp, copies] : copies_) counts.push_back(copies.size());
    return std::ranges::minmax(counts);
  }

  Rig& sender_;
  Duration min_silence_;
  Session session_;
  Trace trace_;
  std::map<Qpn, std::vector<TracedPacket>> copies_;
};

/// Measures the first timeout, starting from the `samples` in hand. The QPs of one trial start
/// together, so a stall of the host's operating system shifts all of their samples alike. Such a
/// host gets several trials, so that the interval includes that variation.
Measurement first_timeout(Rig& sender, std::vector<Sample> samples) {
  std::size_t trials = 1;
  return sample_until_tight(
      [&] {
        for (; samples.empty() || (sender.capabilities().software_driven && trials < host_trials);
             ++trials) {
          TimeoutTrial trial(sender);
          trial.listen(/*retry_limit=*/0);
          if (trial.fewest_copies() < 2)
            throw Unmeasurable("the sender retransmits in only some trials");
          std::ranges::move(trial.first_timeouts(), std::back_inserter(samples));
          trial.resumes_after_acks();
        }
        return std::exchange(samples, {});
      },
      sender.tolerance());
}

std::size_t max_retries() {
  return static_cast<std::size_t>(std::get<Count>(trait::sender_retry_count.range.high).number);
}

/// Returns the retry count of a trial whose `listen` ran to completion.
Measurement retries_of(TimeoutTrial& trial) {
  // Use the QP with the most copies, because perftest exits as soon as its first QP fails.
  const std::size_t retries = trial.most_copies() - 1;
  const std::vector<Evidence> copies = trial.first_and_last_copy();
  const bool still_waiting = trial.resumes_after_acks();
  if (retries > max_retries()) return Measurement::exactly(Beyond{}, copies);
  if (!still_waiting)
    return Measurement::exactly(Count{static_cast<std::int64_t>(retries)}, copies);
  return Measurement::failed("the sender fell silent, but had not given up",
                             Absence::unknown_behaviour, trial.timeout_curve());
}

/// Returns the timeout code that shortens `timeout`, measured at the standard code, to 500 us or
/// less.
unsigned short_timeout_code(Duration timeout) {
  unsigned code = standard_timeout_code;
  for (; code > 1 && timeout > 500us; timeout /= 2) --code;
  return code;
}

Fingerprint time_retries(Rig& sender, Duration min_silence) {
  std::optional<TimeoutTrial> trial(std::in_place, sender, standard_timeout_code, min_silence);
  const bool heard_all = trial->listen(max_retries(), max_counting_time);
  std::vector<Sample> timeouts;
  if (trial->fewest_copies() > 1) timeouts = trial->first_timeouts();
  Measurement backoff = Measurement::failed("the sender did not retransmit twice");
  if (std::vector<Reading> ratios = trial->backoffs(); !ratios.empty()) {
    backoff = median_of(Share(), std::move(ratios));
    backoff.curve = trial->timeout_curve();
  }
  const bool never_resent = trial->most_copies() == 1;
  if (!heard_all) {
    trial.emplace(sender, short_timeout_code(timeouts.front().high), min_silence);
    trial->listen(max_retries());
  }
  const Measurement retries = retries_of(*trial);
  trial.reset();

  Measurement timeout = Measurement::failed("not every QP retransmitted its packet");
  if (!timeouts.empty()) {
    timeout = first_timeout(sender, std::move(timeouts));
  } else if (never_resent && !retries.value) {
    timeout = Measurement::exactly(Beyond{});
  }
  return {{trait::sender_ack_timeout, timeout},
          {trait::sender_timeout_backoff, backoff},
          {trait::sender_retry_count, retries}};
}

/// Withholds ACKs, and times and counts the sender's retransmissions. A late ACK then tells a
/// sender that has given up from one that is still waiting.
Fingerprint measure_timeouts(Rig& sender) {
  // This wait is twice the longest timeout of a NIC that raises every timeout code to at least 16.
  constexpr Duration long_wait = 2200ms;
  const Fingerprint found = time_retries(sender, {});
  // An adaptive timeout can jump from a few milliseconds to the QP's configured value, which looks
  // like silence. The experiment is then repeated with a longer wait.
  const bool fell_silent =
      found.at(trait::sender_retry_count).is_absent(Absence::unknown_behaviour) &&
      found.at(trait::sender_ack_timeout).value != Value(Beyond{});
  return fell_silent ? time_retries(sender, long_wait) : found;
}

}  // namespace

std::vector<Experiment> timeouts_experiments() {
  return {{.traits = {trait::sender_ack_timeout, trait::sender_timeout_backoff,
                      trait::sender_retry_count},
           .perform = measure_timeouts,
           .traffic = "The sender sends one packet on each of 12 QPs, which time out and fail."}};
}

}  // namespace rocelab
