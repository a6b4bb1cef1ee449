#include "mechanisms/timeouts/probe/silence.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "common/random.hpp"
#include "probing/experiment.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

/// For each QP, the fixed delay of its ACK, if it has one.
using AckDelays = std::span<const std::optional<Duration>>;

/// Runs some QPs side by side. Each has a queue one message deep, so that it sends one packet, and
/// sends the next only when that is acknowledged.
class SilenceTrial {
 public:
  SilenceTrial(Rig& sender, const SilencePlan& plan, AckDelays delays)
      : sender_(sender), port_(sender.port(0)), plan_(plan), trace_(sender, 0) {
    // Only separate workloads can start at chosen times, and a real host is slow to launch one.
    const std::size_t per_session = sender.capabilities().software_driven ? delays.size() : 1;
    while (qps_.size() < delays.size()) {
      const Session& session =
          sessions_.emplace_back(sender, Workload{.role = Role::sender,
                                                  .qps = static_cast<std::uint32_t>(per_session),
                                                  .depth = 1,
                                                  .timeout_code = plan.timeout_code});
      for (const Session::Qp& qp : session.qps()) {
        index_of_[qp.local] = qps_.size();
        qps_.push_back({.session = &session, .qp = qp, .ack_delay = delays[qps_.size()]});
      }
    }
  }

  std::vector<TimeoutSeries> run() {
    start();
    for (Time next = advance(); next != end_of_time; next = advance())
      sender_.loop().run_until([&] { return !trace_.all(Direction::received).empty(); }, next);

    const Lag lag = sender_.lag();
    std::vector<TimeoutSeries> all;
    for (Watched& watched : qps_) {
      if (watched.series.copies.empty()) continue;
      watched.series.error = 2 * port_.resolution() + lag.receiving;
      watched.series.ack_lateness = lag.sending + lag.path;
      all.push_back(watched.series);
    }
    if (all.empty())
      throw Wedged(sessions_.front().job().failure().value_or("the sender sent nothing"));
    if (sender_.capabilities().software_driven) let_host_finish();
    return all;
  }

 private:
  struct Watched {
    const Session* session = nullptr;
    Session::Qp qp;
    std::optional<Duration> ack_delay;
    TimeoutSeries series;
    std::optional<Time> acked_at;
    /// The index of the latest message that the QP has sent.
    std::uint32_t message = 0;
    bool is_done = false;
  };

  /// Starts each workload at a random time within its own share of the plan's spread. Even steps
  /// could be a multiple of the sender's timer tick, and then all meet it at one phase.
  void start() {
    Loop& loop = sender_.loop();
    loop.run_until(port_.earliest(/*commands=*/0));
    sender_.forget_lag();
    Random random(static_cast<std::uint64_t>(loop.now().time_since_epoch().count()));
    const Duration share = plan_.start_spread / std::ssize(sessions_);
    Time share_start = loop.now();
    for (const Session& session : sessions_) {
      const Time at = share_start + Duration(random.between(0, share.count()));
      session.job().go(at);
      for (const Session::Qp& qp : session.qps())
        qps_[index_of_.at(qp.local)].series.start = std::max(at, loop.now());
      share_start += share;
    }
  }

  /// Takes in the new packets and sends the ACKs that are due. Returns when to look again, or
  /// `end_of_time` if every QP is done.
  Time advance() {
    take_packets();
    Time next = end_of_time;
    for (Watched& watched : qps_) {
      if (!watched.is_done) next = std::min(next, advance(watched));
    }
    return next;
  }

  Time advance(Watched& watched) {
    const Time now = sender_.loop().now();
    if (!watched.series.copies.empty() && !watched.acked_at) {
      const Time due = ack_time(watched);
      const Time command_time = due - 2 * sender_.round_trip();
      if (now < command_time) return command_time;
      acknowledge(watched, due);
    }
    const Time deadline =
        watched.acked_at.value_or(watched.series.start) + answer_timeout + allowance();
    if (now < deadline) return deadline;
    watched.series.ending = Ending::gave_up;
    watched.is_done = true;
    return end_of_time;
  }

  void take_packets() {
    for (const TracedPacket& traced : trace_.all(Direction::received)) {
      const auto index = index_of_.find(traced.connection);
      if (index != index_of_.end() && traced.packet.is_data()) take(qps_[index->second], traced);
    }
    trace_.clear();
  }

  void take(Watched& watched, const TracedPacket& traced) {
    const std::int32_t message = traced.packet.psn.distance_from(watched.qp.first_psn);
    watched.message = std::max(watched.message, static_cast<std::uint32_t>(std::max(message, 0)));
    if (watched.is_done) return;
    TimeoutSeries& series = watched.series;
    if (message != 0) {
      if (!watched.acked_at)
        throw Unmeasurable("the sender did not wait for an ACK, although its queue is one deep");
      series.ending = Ending::waiting;
      watched.is_done = true;
      return;
    }
    series.copies.push_back(traced);
    if (series.retransmissions() == 0 || watched.ack_delay) return;
    longest_wait_ = std::max(longest_wait_, series.wait(series.retransmissions()));
    watched.is_done = series.retransmissions() >= plan_.max_retransmissions ||
                      series.duration() >= plan_.max_duration;
  }

  Time ack_time(const Watched& watched) const {
    const std::vector<TracedPacket>& copies = watched.series.copies;
    if (watched.ack_delay)
      return copies.front().first_bit + *watched.ack_delay - 2 * sender_.cable_delay();
    // A backoff seldom more than doubles a timeout.
    const Duration silence = copies.size() == 1 ? plan_.first_wait : 4 * longest_wait_ + 10ms;
    return copies.back().first_bit + std::max(silence, plan_.min_silence) + allowance();
  }

  void acknowledge(Watched& watched, Time due) {
    // Raw frames leave in the order given.
    last_ack_ = std::max({due, port_.earliest(/*commands=*/3), last_ack_});
    watched.session->acknowledge(watched.qp, watched.qp.first_psn, last_ack_);
    watched.acked_at = last_ack_;
    watched.series.acked_after =
        last_ack_ - watched.series.copies.front().first_bit + 2 * sender_.cable_delay();
  }

  /// The time that the path, the engine and a host's operating system may add to any wait.
  Duration allowance() const {
    const Lag lag = sender_.lag();
    const Duration host = sender_.capabilities().software_driven ? Duration(1s) : Duration::zero();
    return host + 4 * sender_.cable_delay() + 2 * sender_.round_trip() + lag.path + lag.sending;
  }

  /// Acknowledges everything, so that a real host's tool can end cleanly. That is not tried if a QP
  /// has failed, or if its timeouts are so short that it still may.
  void let_host_finish() {
    const auto gave_up = [](const Watched& one) { return one.series.ending == Ending::gave_up; };
    if (plan_.timeout_code < standard_timeout_code || std::ranges::any_of(qps_, gave_up)) return;
    std::vector<std::uint32_t> acknowledged;
    for (const Watched& watched : qps_) {
      const Psn latest = watched.qp.first_psn + watched.message;
      Connection connection = port_.connection(watched.qp.local);
      connection.acknowledge = true;
      connection.expected_psn = latest + 1;
      port_.connect(watched.qp.local, connection);
      watched.session->acknowledge(watched.qp, latest, port_.earliest(/*commands=*/3));
      acknowledged.push_back(watched.message);
    }
    const auto all_go_on = [&] {
      take_packets();
      return std::ranges::equal(qps_, acknowledged, std::greater(), &Watched::message);
    };
    if (sender_.await(all_go_on, answer_timeout)) sessions_.front().job().finish();
  }

  Rig& sender_;
  Port& port_;
  SilencePlan plan_;
  Trace trace_;
  std::deque<Session> sessions_;
  std::vector<Watched> qps_;
  std::map<Qpn, std::size_t> index_of_;
  Duration longest_wait_{};
  Time last_ack_;
};

std::vector<TimeoutSeries> run_silence_trials(Rig& sender, const SilencePlan& plan,
                                              AckDelays delays) {
  std::vector<TimeoutSeries> all;
  while (!delays.empty()) {
    const std::size_t count = std::min(delays.size(), qps_per_trial(sender));
    std::ranges::move(SilenceTrial(sender, plan, delays.first(count)).run(),
                      std::back_inserter(all));
    delays = delays.subspan(count);
  }
  return all;
}

}  // namespace

Duration TimeoutSeries::longest_wait() const {
  Duration longest{};
  for (std::size_t index = 1; index < copies.size(); ++index)
    longest = std::max(longest, wait(index));
  return longest;
}

std::vector<Evidence> TimeoutSeries::first_and_last_copy() const {
  if (copies.size() == 1) return {evidence_of(copies.front())};
  return {evidence_of(copies.front()), evidence_of(copies.back())};
}

std::size_t qps_per_trial(const Rig& sender) {
  const Capabilities& bench = sender.capabilities();
  return std::clamp(bench.qps, 1U, bench.software_driven ? 12U : 32U);
}

std::vector<TimeoutSeries> withhold_acks(Rig& sender, const SilencePlan& plan, std::size_t count) {
  return run_silence_trials(sender, plan, std::vector<std::optional<Duration>>(count));
}

std::vector<TimeoutSeries> delay_acks(Rig& sender, const SilencePlan& plan,
                                      const std::vector<Duration>& delays) {
  return run_silence_trials(sender, plan,
                            std::vector<std::optional<Duration>>(delays.begin(), delays.end()));
}

}  // namespace rocelab
