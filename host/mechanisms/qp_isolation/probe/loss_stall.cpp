#include <algorithm>

#include "mechanisms/qp_isolation/probe/experiments.hpp"
#include "mechanisms/qp_isolation/traits.hpp"
#include "probing/samples.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

/// The QPs numbered from 0 to 11 lose a response. The next one, the bystander, loses nothing.
constexpr std::size_t lossy_qps = 12;
constexpr std::size_t bystander = lossy_qps;
// A timeout: twice the largest loss_stall that a sender can have.
constexpr Duration stall_timeout = 1s;

/// Serves a sender's READs on 13 QPs. Each READ has two response packets, the second of one byte.
/// The responses are raw frames and not the engine's reflexes, so that each can be scheduled.
class ReadRounds {
 public:
  explicit ReadRounds(Rig& sender)
      : sender_(sender),
        port_(sender.port(0)),
        session_(sender, {.role = Role::sender,
                          .verb = Verb::read,
                          .qps = lossy_qps + 1,
                          .messages = 5000,
                          .message_size = {mtu + 1},
                          .depth = 2,
                          .mtu = mtu,
                          .timeout_code = no_timeout_code}),
        trace_(sender, 0) {
    sender.loop().run_until(port_.earliest(/*commands=*/0));
    session_.job().go(Time());
    await_requests(0, bystander + 1, 0);
    // Some senders notice a gap only from a later READ's response, and others keep only one READ in
    // flight. So find out whether this sender issues a second READ.
    const auto all_have_two = [&] {
      return trace_.all(Direction::received).size() >= 2 * (bystander + 1);
    };
    newest_read_ = sender.await(all_have_two, 1ms) ? 1 : 0;
  }

  /// The three frames that are timed in one round.
  struct Round {
    /// The response that completes the bystander's READ.
    TracedPacket response;
    /// The out-of-order response that shows the last lossy QP its gap.
    TracedPacket trigger;
    /// The bystander's next READ request.
    TracedPacket request;
  };

  /// Completes the bystander's READ, and waits for its next request. With a `lead`, every other QP
  /// also loses a response, and `Round::trigger` is sent `lead` after the bystander's response.
  /// Without one, nothing is lost, which gives the baseline.
  Round run_round(std::optional<Duration> lead) {
    clear_trace();
    respond(bystander, 0, port_.earliest(max_commands));
    Time at = port_.earliest(max_commands) + 1us;
    // The last response packet of the newest READ. Sent before the others, it shows the QP a gap.
    const std::uint64_t past_gap = 2 * newest_read_ + 1;
    for (std::size_t qp = 0; lead && qp + 1 < lossy_qps; ++qp) respond(qp, past_gap, at);
    // Leave time for those short responses, at under 200 wire bytes each.
    at += port_.rate().time_of(200 * lossy_qps);
    const bool trigger_first = lead <= Duration::zero();
    if (lead && trigger_first) respond(lossy_qps - 1, past_gap, at);
    respond(bystander, 1, at);
    if (lead && !trigger_first) respond(lossy_qps - 1, past_gap, at + *lead);
    ++reads_served_[bystander];
    await_requests(bystander, bystander + 1, newest_read_);
    // After a stall, the bystander's first request may repeat an outstanding READ, so any PSN
    // counts.
    const TracedPacket request =
        *std::ranges::find(trace_.all(Direction::received), session_.qps()[bystander].local,
                           &TracedPacket::connection);
    // The bystander's first response is frame 0 of the round. Without loss, its last is frame 1.
    // With loss, 11 responses past a gap come first, and then that one and the trigger.
    if (!lead) return {await_sent(1), await_sent(1), request};

    await_requests(0, lossy_qps, 0);
    await_requests(0, lossy_qps, newest_read_);
    Round round{await_sent(lossy_qps), await_sent(lossy_qps + 1), request};
    if (trigger_first) std::swap(round.response, round.trigger);
    round.trigger.packet.psn = psn_of(lossy_qps - 1) + past_gap;
    clear_trace();
    for (std::size_t qp = 0; qp < lossy_qps; ++qp) {
      for (const std::uint64_t packet : {0, 1}) respond(qp, packet, port_.earliest(max_commands));
      ++reads_served_[qp];
    }
    await_requests(0, lossy_qps, newest_read_);
    return round;
  }

 private:
  static constexpr std::uint32_t mtu = 256;
  /// An upper bound on the engine commands in one batch of responses, for `Port::earliest`.
  static constexpr std::size_t max_commands = 64;

  /// Returns the first PSN of the QP's oldest incomplete READ.
  Psn psn_of(std::size_t qp) const { return session_.qps()[qp].first_psn + 2 * reads_served_[qp]; }

  void clear_trace() {
    trace_.clear();
    sender_.forget_lag();
  }

  /// Sends one response packet. `packet` counts from the first one that the QP has not received.
  void respond(std::size_t qp, std::uint64_t packet, Time at) {
    const bool first = packet % 2 == 0;
    port_.send(
        session_.frame(
            session_.qps()[qp],
            {.opcode = first ? Opcode::read_response_first : Opcode::read_response_last,
             .psn = psn_of(qp) + packet,
             .aeth = {Aeth::ack, static_cast<std::uint32_t>(reads_served_[qp] + packet / 2 + 1)},
             .payload_bytes = static_cast<std::uint16_t>(first ? mtu : 1)}),
        at);
  }

  /// Waits for the tester's `index`th frame of this round to be sent, and returns its timestamps.
  TracedPacket await_sent(std::size_t index) {
    if (!sender_.await([&] { return trace_.raw_frames().size() > index; }, answer_timeout))
      throw Unmeasurable("the tester could not send its frames");
    return trace_.raw_frames()[index];
  }

  /// Waits until each QP in [from, to) has requested its `read`th READ, where 0 is its oldest
  /// incomplete one.
  void await_requests(std::size_t from, std::size_t to, std::uint64_t read) {
    const std::vector<TracedPacket>& received = trace_.all(Direction::received);
    for (std::size_t qp = from; qp < to; ++qp) {
      std::size_t next = 0;
      const auto has_arrived = [&] {
        while (next < received.size() && (received[next].connection != session_.qps()[qp].local ||
                                          received[next].packet.psn != psn_of(qp) + 2 * read))
          ++next;
        return next < received.size();
      };
      if (!sender_.await(has_arrived, stall_timeout))
        throw Unmeasurable(
            session_.job().failure().value_or("the sender stopped its READs for over a second"));
    }
  }

  Rig& sender_;
  Port& port_;
  Session session_;
  Trace trace_;
  std::array<std::uint64_t, lossy_qps + 1> reads_served_{};
  /// The index of a QP's newest outstanding READ: 1 if the sender keeps two in flight, or else 0.
  std::uint64_t newest_read_ = 0;
};

}  // namespace

/// Measures how long a QP without losses stalls while 12 other QPs recover from lost READ
/// responses. Rounds without loss first give the bystander's usual time from a response to its next
/// request. That request is then made to fall due just after the twelfth QP sees its gap, so that
/// even a short stall delays it.
Fingerprint measure_loss_stall(Rig& sender) {
  ReadRounds reads(sender);
  Duration min_delay = Duration::max();
  Duration max_delay{};
  for (int round = 0; round < 16; ++round) {
    const auto [response, trigger, request] = reads.run_round({});
    const Duration delay = request.first_bit - response.last_bit;
    min_delay = std::min(min_delay, delay);
    max_delay = std::max(max_delay, delay + sender.lag().sending);
  }
  // The longest delay that is not a stall: the longest seen, plus the spread and the clock error.
  const Duration max_usual_delay = 2 * max_delay - min_delay + 4 * sender.port(0).resolution();
  // A request that left before the trigger arrived would show no stall, so the lead is shortened by
  // all of the timing uncertainty.
  const Duration error = 2 * (max_delay - min_delay) + sender.lag().path + sender.lag().receiving;
  Duration lead = std::min<Duration>(min_delay - 2 * sender.cable_delay() - error - 40ns, 2us);

  Measurement stall = sample_until_tight(
      [&]() -> std::vector<Sample> {
        const auto [response, trigger, request] = reads.run_round(lead);
        const bool was_stalled =
            request.first_bit - response.last_bit > max_usual_delay + sender.lag().sending;
        if (request.first_bit < trigger.last_bit + 2 * sender.cable_delay()) {
          if (std::exchange(lead, Duration()) <= Duration::zero())
            throw Unmeasurable(
                "the answer came sooner than the cables allow; lower the bench's link.delay");
          sender.loop().run_for(stall_timeout);  // Wait out any stall that began later.
          return {};
        }
        Sample sample = delay_between(trigger, request, sender);
        if (!was_stalled) sample.low = {};
        sample.evidence = {
            {true, "READ response past a gap", trigger.packet.psn, trigger.first_bit},
            {false, "READ of an unharmed QP", request.packet.psn, request.first_bit}};
        return {sample};
      },
      sender.tolerance(trait::sender_loss_stall));
  if (stall.interval.low == Value(Duration())) stall.value = Duration();
  return {{trait::sender_loss_stall, stall}};
}

}  // namespace rocelab
