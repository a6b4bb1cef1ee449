#include <algorithm>

#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

constexpr std::size_t harmed_qps = 12;
constexpr std::size_t unharmed = harmed_qps;
// Twice the longest stall in the trait's range.
constexpr Duration stall_patience = 1s;

/// QPs that each READ two packets at a time. The host serves them, so that the second packets,
/// which are tiny, leave when it chooses.
class Reads {
 public:
  explicit Reads(Rig& sender)
      : sender_(sender),
        port_(sender.port(0)),
        session_(sender, {.role = Role::sender,
                          .verb = Verb::read,
                          .qps = harmed_qps + 1,
                          .messages = 5000,
                          .message_size = {mtu + 1},
                          .depth = 2,
                          .mtu = mtu,
                          .timeout_code = no_timeout_code}),
        trace_(sender, 0),
        records_(port_.listen([this](const Record& record) {
          if (record.sent() && !record.packet)
            sent_.emplace_back(record.first_bit, record.last_bit);
        })) {
    sender.loop().run_until(port_.earliest(0));
    session_.job().go(Time());
    await_requests(0, unharmed + 1, 0);
    // Some senders notice a gap only from a later READ's response, and some keep only one in
    // flight.
    const auto all_have_two = [&] {
      return trace_.all(Direction::received).size() >= 2 * (unharmed + 1);
    };
    newest_ = sender.await(all_have_two, 1ms) ? 1 : 0;
  }

  /// One round's frames, in the order of their times.
  struct Round {
    Seen response;
    Seen trigger;
    Seen request;
  };

  /// Completes the unharmed QP's READ. With a `lead`, the others lose their first responses, and
  /// the last of them learns of that so long after the unharmed one's answer.
  Round play(std::optional<Duration> lead) {
    begin();
    respond(unharmed, 0, port_.earliest(commands));
    Time at = port_.earliest(commands) + 1us;
    const std::uint64_t past_gap = 2 * newest_ + 1;
    for (std::size_t qp = 0; lead && qp + 1 < harmed_qps; ++qp) respond(qp, past_gap, at);
    at += port_.rate().time_of(200 * harmed_qps);
    const bool trigger_first = lead <= Duration::zero();
    if (lead && trigger_first) respond(harmed_qps - 1, past_gap, at);
    respond(unharmed, 1, at);
    if (lead && !trigger_first) respond(harmed_qps - 1, past_gap, at + *lead);
    ++served_[unharmed];
    await_requests(unharmed, unharmed + 1, newest_);
    // After a stall it may first ask again for what it still lacks.
    const Seen request = *std::ranges::find(trace_.all(Direction::received),
                                            session_.qps()[unharmed].local, &Seen::connection);
    if (!lead) return {sent(1), sent(1), request};

    await_requests(0, harmed_qps, 0);
    await_requests(0, harmed_qps, newest_);
    Round round{sent(harmed_qps), sent(harmed_qps + 1), request};
    if (trigger_first) std::swap(round.response, round.trigger);
    round.trigger.packet.psn = psn_of(harmed_qps - 1) + past_gap;
    begin();
    for (std::size_t qp = 0; qp < harmed_qps; ++qp) {
      for (const std::uint64_t packet : {0, 1}) respond(qp, packet, port_.earliest(commands));
      ++served_[qp];
    }
    await_requests(0, harmed_qps, newest_);
    return round;
  }

 private:
  static constexpr std::uint32_t mtu = 256;
  static constexpr std::size_t commands = 64;

  Psn psn_of(std::size_t qp) const { return session_.qps()[qp].first_psn + 2 * served_[qp]; }

  void begin() {
    trace_.clear();
    sent_.clear();
    sender_.forget_lag();
  }

  /// `packet` counts from the first response that the QP still lacks.
  void respond(std::size_t qp, std::uint64_t packet, Time at) {
    const bool first = packet % 2 == 0;
    port_.send(session_.frame(
                   session_.qps()[qp],
                   {.opcode = first ? Opcode::read_response_first : Opcode::read_response_last,
                    .psn = psn_of(qp) + packet,
                    .aeth = {Aeth::ack, static_cast<std::uint32_t>(served_[qp] + packet / 2 + 1)},
                    .payload_bytes = static_cast<std::uint16_t>(first ? mtu : 1)}),
               at);
  }

  Seen sent(std::size_t index) {
    if (!sender_.await([&] { return sent_.size() > index; }, longest_answer))
      throw Unmeasurable("the tester could not send its frames");
    return {.first_bit = sent_[index].first, .last_bit = sent_[index].second};
  }

  /// Waits for these QPs to ask for a READ, counted from the oldest that is not complete.
  void await_requests(std::size_t from, std::size_t to, std::uint64_t read) {
    const std::vector<Seen>& received = trace_.all(Direction::received);
    for (std::size_t qp = from; qp < to; ++qp) {
      std::size_t found = 0;
      const auto came = [&] {
        while (found < received.size() && (received[found].connection != session_.qps()[qp].local ||
                                           received[found].packet.psn != psn_of(qp) + 2 * read))
          ++found;
        return found < received.size();
      };
      if (!sender_.await(came, stall_patience))
        throw Unmeasurable(
            session_.job().failure().value_or("the sender stopped its READs for over a second"));
    }
  }

  Rig& sender_;
  Port& port_;
  Session session_;
  Trace trace_;
  std::array<std::uint64_t, harmed_qps + 1> served_{};
  /// How many READs a QP has in flight, less one.
  std::uint64_t newest_ = 0;
  std::vector<std::pair<Time, Time>> sent_;
  Subscription records_;
};

}  // namespace

/// An unharmed QP's next request is made to fall due just after the twelfth QP has met its gap, so
/// that even a short stall holds it up.
Fingerprint measure_loss_stall(Rig& sender) {
  Reads reads(sender);
  Duration quickest = Duration::max();
  Duration slowest{};
  for (int round = 0; round < 16; ++round) {
    const auto [response, trigger, request] = reads.play({});
    const Duration turn = request.first_bit - response.last_bit;
    quickest = std::min(quickest, turn);
    slowest = std::max(slowest, turn + sender.lag().sending);
  }
  const Duration usual = 2 * slowest - quickest + 4 * sender.port(0).resolution();
  // A request that left before the trigger came would show no stall, so any doubt shortens the
  // lead.
  const Duration doubt = 2 * (slowest - quickest) + sender.lag().path + sender.lag().receiving;
  Duration lead = std::min<Duration>(quickest - 2 * sender.cable_delay() - doubt - 40ns, 2us);

  Measurement stall = sample_until_tight(
      [&]() -> std::vector<Sample> {
        const auto [response, trigger, request] = reads.play(lead);
        const bool held_up = request.first_bit - response.last_bit > usual + sender.lag().sending;
        if (request.first_bit < trigger.last_bit + 2 * sender.cable_delay()) {
          if (std::exchange(lead, Duration()) <= Duration::zero())
            throw Unmeasurable(
                "the answer came sooner than the cables allow; lower the bench's link.delay");
          sender.loop().run_for(stall_patience);  // for any stall that it escaped
          return {};
        }
        Sample sample = delay_between(trigger, request, sender);
        if (!held_up) sample.low = {};
        sample.evidence = {
            {true, "READ response past a gap", trigger.packet.psn, trigger.first_bit},
            {false, "READ of an unharmed QP", request.packet.psn, request.first_bit}};
        return {sample};
      },
      sender.tolerance(Trait::sender_loss_stall));
  if (stall.interval.low == Value(Duration())) stall.value = Duration();
  return {{Trait::sender_loss_stall, stall}};
}

}  // namespace rocelab
