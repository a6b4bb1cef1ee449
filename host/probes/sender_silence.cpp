#include <algorithm>
#include <map>

#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/samples.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

// Only a fresh QP shows a first timeout, so each is one sample.
constexpr std::uint32_t qps = 12;
// Five times the longest timeout in the trait's range.
constexpr Duration longest_timeout = 10s;
constexpr int more_live_jobs = 4;

/// A sender with one packet outstanding on each QP, and a tester that does not answer.
class Silence {
 public:
  explicit Silence(Rig& sender)
      : sender_(sender),
        session_(sender, {.role = Role::sender, .qps = qps, .depth = 1}),
        trace_(sender, 0) {
    sender.loop().run_until(sender.port(0).earliest(0));
    sender.forget_lag();
    session_.job().go(Time());
  }

  /// Listens until every QP has sent more than `most_resends` resends, or all have fallen silent.
  void listen(std::size_t most_resends) {
    const std::vector<Seen>& received = trace_.all(Direction::received);
    std::size_t taken = 0;
    Duration longest_gap{};
    while (fewest_copies() <= most_resends + 1) {
      // No backoff more than doubles a timeout.
      const Duration patience = longest_gap > Duration::zero() ? 4 * longest_gap : longest_timeout;
      if (!sender_.await([&] { return received.size() > taken; }, patience)) break;
      const Seen& seen = received[taken++];
      std::vector<Seen>& copies = copies_[seen.connection];
      if (!copies.empty() && seen.packet.psn != copies.front().packet.psn) {
        throw Unmeasurable("the sender did not wait for an ACK, although its queue is one deep");
      }
      if (!copies.empty())
        longest_gap = std::max(longest_gap, seen.first_bit - copies.back().first_bit);
      copies.push_back(seen);
    }
    if (fewest_copies() == 0) {
      throw Unmeasurable(session_.job().failure().value_or("the sender did not send on every QP"));
    }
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
      port.send(build_frame(answering.route, {.opcode = Opcode::acknowledge,
                                              .destination_qp = answering.peer_qp,
                                              .psn = qp.first_psn,
                                              .traffic_class = answering.traffic_class,
                                              .aeth = {.syndrome = Aeth::ack}}),
                port.earliest(3));
    }
    const auto is_new = [&](const Seen& seen) {
      return seen.packet.psn != copies_[seen.connection].front().packet.psn;
    };
    const bool resumed =
        sender_.await([&] { return std::ranges::any_of(trace_.all(Direction::received), is_new); },
                      longest_answer);
    if (resumed) session_.job().finish();
    return resumed;
  }

  std::size_t fewest_copies() const { return copies_.size() < qps ? 0 : by_count().min; }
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

  std::vector<Evidence> first_and_last_copy() const {
    const auto count = [](const auto& entry) { return entry.second.size(); };
    const std::vector<Seen>& copies = std::ranges::max_element(copies_, {}, count)->second;
    if (copies.size() == 1) return {evidence_of(copies.front())};
    return {evidence_of(copies.front()), evidence_of(copies.back())};
  }

 private:
  std::ranges::min_max_result<std::size_t> by_count() const {
    std::vector<std::size_t> counts;
    counts.reserve(copies_.size());
    for (const auto& [qp, copies] : copies_) counts.push_back(copies.size());
    return std::ranges::minmax(counts);
  }

  Rig& sender_;
  Session session_;
  Trace trace_;
  std::map<Qpn, std::vector<Seen>> copies_;
};

/// The QPs of one job start together, so one hiccup of an operating system moves all of their
/// samples alike. More jobs make the interval show that.
Measurement first_timeout(Rig& sender, std::vector<Sample> samples) {
  for (int job = 0; sender.live() && job < more_live_jobs; ++job) {
    Silence silence(sender);
    silence.listen(0);
    if (silence.fewest_copies() < 2) throw Unmeasurable("the sender resends only now and then");
    std::ranges::move(silence.first_timeouts(), std::back_inserter(samples));
    silence.resumes();
  }
  return median_of(std::move(samples));
}

}  // namespace

Fingerprint measure_timeouts(Rig& sender) {
  const auto most_resends = static_cast<std::size_t>(
      std::get<Count>(declaration(Trait::sender_retry_count).range.high).number);
  std::optional<Silence> silence(std::in_place, sender);
  silence->listen(most_resends);
  // perftest exits when its first QP fails, and takes the others with it, so the most count.
  const std::size_t resends = silence->most_copies() - 1;
  const std::vector<Evidence> copies = silence->first_and_last_copy();
  std::vector<Sample> timeouts;
  if (silence->fewest_copies() > 1) timeouts = silence->first_timeouts();
  const bool still_waiting = silence->resumes();
  silence.reset();

  Measurement retries = Measurement::exactly(Count{static_cast<std::int64_t>(resends)}, copies);
  if (resends > most_resends) {
    retries = Measurement::exactly(Beyond{}, copies);
  } else if (still_waiting) {
    retries = Measurement::failed("the sender fell silent, but had not given up");
  }

  Measurement timeout = Measurement::failed("not every QP resent its packet");
  if (!timeouts.empty()) {
    timeout = first_timeout(sender, std::move(timeouts));
  } else if (still_waiting && resends == 0) {
    timeout = Measurement::exactly(Beyond{}, copies);
  }
  return {{Trait::sender_ack_timeout, timeout}, {Trait::sender_retry_count, retries}};
}

}  // namespace rocelab
