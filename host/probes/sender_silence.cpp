#include <algorithm>
#include <cmath>
#include <map>

#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

// Only a fresh QP shows a first timeout, so each is one sample.
constexpr std::uint32_t silenced_qps = 12;
// Five times the longest timeout in the trait's range.
constexpr Duration longest_timeout = 10s;
// Resends that would take longer are counted again, at a lower timeout code.
constexpr Duration longest_count = 5s;
constexpr std::size_t live_jobs = 5;

/// A sender with one packet outstanding on each QP, and a tester that does not answer.
class Silence {
 public:
  explicit Silence(Rig& sender, unsigned timeout_code = standard_timeout_code,
                   Duration least_patience = {})
      : sender_(sender),
        least_patience_(least_patience),
        session_(
            sender,
            {.role = Role::sender, .qps = silenced_qps, .depth = 1, .timeout_code = timeout_code}),
        trace_(sender, 0) {
    sender.loop().run_until(sender.port(0).earliest(0));
    sender.forget_lag();
    session_.job().go(Time());
  }

  /// Listens until every QP has sent more than `most_resends` resends, or all have fallen silent.
  /// Returns false if it stops short of that, because `longest` has passed after two resends.
  bool listen(std::size_t most_resends, Duration longest = Duration::max()) {
    const std::vector<Seen>& received = trace_.all(Direction::received);
    const Time start = sender_.loop().now();
    std::size_t taken = 0;
    Duration longest_gap{};
    while (fewest_copies() <= most_resends + 1) {
      if (fewest_copies() > 2 && sender_.loop().now() - start > longest) return false;
      // Few backoffs more than double a timeout.
      const Duration patience = longest_gap > Duration::zero()
                                    ? std::max(4 * longest_gap + 10ms, least_patience_)
                                    : longest_timeout;
      if (!sender_.await([&] { return received.size() > taken; }, patience)) break;
      const Seen& seen = received[taken++];
      if (!is_own(seen)) continue;
      std::vector<Seen>& copies = copies_[seen.connection];
      if (!copies.empty() && seen.packet.psn != copies.front().packet.psn) {
        throw Unmeasurable("the sender did not wait for an ACK, although its queue is one deep");
      }
      if (!copies.empty())
        longest_gap = std::max(longest_gap, seen.first_bit - copies.back().first_bit);
      copies.push_back(seen);
    }
    if (fewest_copies() == 0) {
      throw Wedged(session_.job().failure().value_or("the sender did not send on every QP"));
    }
    return true;
  }

  /// Acknowledges at last. A QP that has given up stays silent; one that was still waiting goes on,
  /// and is then answered to its end.
  bool resumes() {
    Port& port = sender_.port(0);
    trace_.clear();
    for (const Session::Qp& qp : session_.qps()) {
      Connection answering = port.connection(qp.local);
      answering.acknowledge = true;
      answering.expected_psn = qp.first_psn + 1;
      port.connect(qp.local, answering);
      session_.acknowledge(qp, qp.first_psn, port.earliest(3));
    }
    const auto is_new = [&](const Seen& seen) {
      const auto copies = copies_.find(seen.connection);
      return copies != copies_.end() && seen.packet.psn != copies->second.front().packet.psn;
    };
    const bool resumed =
        sender_.await([&] { return std::ranges::any_of(trace_.all(Direction::received), is_new); },
                      longest_answer);
    if (resumed) session_.job().finish();
    return resumed;
  }

  std::size_t fewest_copies() const { return copies_.size() < silenced_qps ? 0 : by_count().min; }
  std::size_t most_copies() const { return by_count().max; }

  std::vector<Sample> first_timeouts() const {
    const Duration error = 2 * sender_.port(0).resolution() + sender_.lag().receiving;
    std::vector<Sample> samples;
    for (const auto& [qp, copies] : copies_) {
      const Duration silence = copies.at(1).first_bit - copies[0].last_bit;
      samples.push_back(
          {silence - error, silence + error, {evidence_of(copies[0]), evidence_of(copies[1])}});
    }
    return samples;
  }

  /// Of each QP that resent twice or more, the geometric mean of the ratios.
  std::vector<Reading> backoffs() const {
    const auto error =
        static_cast<double>((2 * sender_.port(0).resolution() + sender_.lag().receiving).count());
    std::vector<Reading> readings;
    for (const auto& [qp, copies] : copies_) {
      if (copies.size() < 3) continue;
      const std::size_t last = copies.size() - 1;
      const auto silence = [&sent = copies](std::size_t copy) {
        return static_cast<double>((sent[copy].first_bit - sent[copy - 1].last_bit).count());
      };
      const auto ratio = [&](double bias) {
        return std::pow(std::max(silence(last) + bias, 0.0) / std::max(silence(1) - bias, 1.0),
                        1 / static_cast<double>(last - 1));
      };
      readings.push_back({ratio(-error),
                          ratio(error),
                          {evidence_of(copies[last - 1]), evidence_of(copies[last])}});
    }
    return readings;
  }

  /// The timeouts of one QP in turn.
  Curve series() const {
    Curve curve{"resend", "timeout_ns"};
    const std::vector<Seen>& copies = copies_.begin()->second;
    for (std::size_t copy = 1; copy < copies.size(); ++copy) {
      curve.points.push_back(
          {static_cast<double>(copy),
           static_cast<double>((copies[copy].first_bit - copies[copy - 1].last_bit) / 1ns)});
    }
    return curve;
  }

  std::vector<Evidence> first_and_last_copy() const {
    const auto count = [](const auto& entry) { return entry.second.size(); };
    const std::vector<Seen>& copies = std::ranges::max_element(copies_, {}, count)->second;
    if (copies.size() == 1) return {evidence_of(copies.front())};
    return {evidence_of(copies.front()), evidence_of(copies.back())};
  }

 private:
  /// The last records of the job before may still be on their way from the engine.
  bool is_own(const Seen& seen) const {
    return std::ranges::count(session_.qps(), seen.connection, &Session::Qp::local) > 0;
  }

  std::ranges::min_max_result<std::size_t> by_count() const {
    std::vector<std::size_t> counts;
    counts.reserve(copies_.size());
    for (const auto& [qp, copies] : copies_) counts.push_back(copies.size());
    return std::ranges::minmax(counts);
  }

  Rig& sender_;
  Duration least_patience_;
  Session session_;
  Trace trace_;
  std::map<Qpn, std::vector<Seen>> copies_;
};

/// The QPs of one job start together, so one hiccup of an operating system moves all of their
/// samples alike. More jobs make the interval show that.
Measurement first_timeout(Rig& sender, std::vector<Sample> samples) {
  std::size_t jobs = 1;
  return sample_until_tight(
      [&] {
        for (; samples.empty() || (sender.live() && jobs < live_jobs); ++jobs) {
          Silence silence(sender);
          silence.listen(0);
          if (silence.fewest_copies() < 2)
            throw Unmeasurable("the sender resends only now and then");
          std::ranges::move(silence.first_timeouts(), std::back_inserter(samples));
          silence.resumes();
        }
        return std::exchange(samples, {});
      },
      sender.tolerance());
}

std::size_t most_resends() {
  return static_cast<std::size_t>(
      std::get<Count>(declaration(Trait::sender_retry_count).range.high).number);
}

/// Of a Silence that has been heard to its end.
Measurement retries_of(Silence& silence) {
  // perftest exits when its first QP fails, and takes the others with it, so the most count.
  const std::size_t resends = silence.most_copies() - 1;
  const std::vector<Evidence> copies = silence.first_and_last_copy();
  const bool still_waiting = silence.resumes();
  if (resends > most_resends()) return Measurement::exactly(Beyond{}, copies);
  if (!still_waiting)
    return Measurement::exactly(Count{static_cast<std::int64_t>(resends)}, copies);
  return Measurement::failed("the sender fell silent, but had not given up",
                             Absence::unknown_behaviour, silence.series());
}

/// The code at which so long a first timeout becomes a fraction of a millisecond.
unsigned quick_code(Duration timeout) {
  unsigned code = standard_timeout_code;
  for (; code > 1 && timeout > 500us; timeout /= 2) --code;
  return code;
}

Fingerprint time_resends(Rig& sender, Duration least_patience) {
  std::optional<Silence> silence(std::in_place, sender, standard_timeout_code, least_patience);
  const bool heard_all = silence->listen(most_resends(), longest_count);
  std::vector<Sample> timeouts;
  if (silence->fewest_copies() > 1) timeouts = silence->first_timeouts();
  Measurement backoff = Measurement::failed("it did not resend twice");
  if (std::vector<Reading> ratios = silence->backoffs(); !ratios.empty()) {
    backoff = median_of(Share(), std::move(ratios));
    backoff.curve = silence->series();
  }
  const bool never_resent = silence->most_copies() == 1;
  if (!heard_all) {
    silence.emplace(sender, quick_code(timeouts.front().high), least_patience);
    silence->listen(most_resends());
  }
  const Measurement retries = retries_of(*silence);
  silence.reset();

  Measurement timeout = Measurement::failed("not every QP resent its packet");
  if (!timeouts.empty()) {
    timeout = first_timeout(sender, std::move(timeouts));
  } else if (never_resent && !retries.value) {
    timeout = Measurement::exactly(Beyond{});
  }
  return {{Trait::sender_ack_timeout, timeout},
          {Trait::sender_timeout_backoff, backoff},
          {Trait::sender_retry_count, retries}};
}

}  // namespace

Fingerprint measure_timeouts(Rig& sender) {
  // Twice the longest timeout that a NIC with a floor of code 16 may have.
  constexpr Duration after_a_jump = 2200ms;
  const Fingerprint found = time_resends(sender, {});
  // An adaptive timeout can jump from a few milliseconds to the QP's own, which looks like silence.
  const bool fell_silent =
      found.at(Trait::sender_retry_count).lacks_for(Absence::unknown_behaviour) &&
      found.at(Trait::sender_ack_timeout).value != Value(Beyond{});
  return fell_silent ? time_resends(sender, after_a_jump) : found;
}

}  // namespace rocelab
