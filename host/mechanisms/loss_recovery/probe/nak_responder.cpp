#include "mechanisms/loss_recovery/probe/nak_responder.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

// So many packets follow the lost one that a selective repeat of several does not reach the last.
constexpr std::int32_t long_message_packets = 24;
constexpr std::int32_t short_message_packets = NakResponder::lost + 2;
constexpr std::uint64_t messages_per_qp = 24;

}  // namespace

void NakResponder::open(Tail tail) {
  finish();
  session_.reset();
  const std::uint32_t mtu = sender_.capabilities().mtu(256);
  const auto start = [&] {
    session_ = std::make_unique<Session>(
        sender_, Workload{.role = Role::sender,
                          .messages = messages_per_qp,
                          .message_size = {static_cast<std::uint64_t>(packets_per_message_) * mtu},
                          .depth = 1,
                          .mtu = mtu,
                          .timeout_code = no_timeout_code});
  };
  const Bytes long_message{std::uint64_t{long_message_packets} * mtu};
  const bool is_long =
      tail == Tail::many_packets && long_message <= sender_.capabilities().largest_message;
  packets_per_message_ = is_long ? long_message_packets : short_message_packets;
  try {
    start();
  } catch (const Unreachable&) {
    if (!is_long) throw;
    packets_per_message_ = short_message_packets;
    start();
  }
  // This also lets the last frames of the previous QP pass.
  sender_.loop().run_until(sender_.port(0).earliest(/*commands=*/0) + sender_.round_trip());
  trace_.clear();
  message_ = taken_ = 0;
  highest_ = -1;
  session_->job().go(Time());
}

bool NakResponder::begin_trial(Tail tail) {
  const bool is_real_host = sender_.capabilities().software_driven;
  if (session_ && is_real_host && message_ + 2 < messages_per_qp) {
    complete_message();
  } else {
    open(is_real_host ? Tail::many_packets : tail);
  }
  sender_.forget_lag();
  // A window may stop the sender early. The packets before the lost one are then acknowledged.
  std::int32_t acknowledged = -1;
  Duration longest_gap{};
  std::optional<Time> previous;
  while (highest_ < packets_per_message_ - 1) {
    const bool must_send = highest_ == acknowledged;
    const std::optional<Arrival> packet =
        must_send ? next(answer_timeout) : next_promptly(pause() + 2 * longest_gap);
    if (packet) {
      if (packet->is_retransmission) return false;
      const Time time = packet->traced.first_bit;
      if (previous) longest_gap = std::max(longest_gap, time - *previous);
      previous = time;
    } else if (must_send) {
      throw Wedged(failure().value_or(highest_ < 0 ? "the sender sent nothing"
                                                   : "the sender stopped in mid-message"));
    } else if (acknowledged == lost - 1) {
      break;
    } else {
      acknowledged = std::min(highest_, lost - 1);
      acknowledge(acknowledged);
    }
  }
  return true;
}

void NakResponder::report(bool as_loss) {
  // A sender that cuts its rate at a loss must not owe its pacer any time for the last packet.
  constexpr Duration rest = 30us;
  sender_.loop().run_for(rest);
  report_ = {.opcode = Opcode::acknowledge,
             .psn = first_psn() + (as_loss ? lost : lost - 1),
             .aeth = {.syndrome = as_loss ? Aeth::sequence_nak : Aeth::ack}};
  report_time_ = send(as_loss ? lost : lost - 1, report_.aeth.syndrome);
}

std::optional<Sample> NakResponder::delay_to(const Arrival& answer) {
  const Duration error = 2 * sender_.port(0).resolution();
  const auto is_report = [&](const TracedPacket& raw) {
    return raw.first_bit + error >= report_time_;
  };
  const std::vector<TracedPacket>& sent = trace_.raw_frames();
  if (!sender_.await([&] { return std::ranges::any_of(sent, is_report); }, answer_timeout))
    return {};
  TracedPacket stimulus = *std::ranges::find_if(sent, is_report);
  stimulus.packet = report_;
  if (answer.traced.first_bit + error < stimulus.last_bit) return {};
  return delay_between(stimulus, answer.traced, sender_);
}

void NakResponder::acknowledge(std::int32_t index) { send(index, Aeth::ack); }

Time NakResponder::send(std::int32_t index, std::uint8_t syndrome) {
  const bool completes = syndrome == Aeth::ack && index == packets_per_message_ - 1;
  const Packet packet{
      .opcode = Opcode::acknowledge,
      .psn = first_psn() + static_cast<std::uint64_t>(index),
      .aeth = {syndrome, static_cast<std::uint32_t>(message_ + (completes ? 1 : 0))}};
  Port& port = sender_.port(0);
  const Time at = port.earliest(/*commands=*/3);
  port.send(session_->frame(session_->qps().front(), packet), at);
  return at;
}

Psn NakResponder::first_psn() const {
  return session_->qps().front().first_psn +
         message_ * static_cast<std::uint64_t>(packets_per_message_);
}

bool NakResponder::has_packet() {
  const std::vector<TracedPacket>& received = trace_.all(Direction::received);
  while (taken_ < received.size() && (!received[taken_].packet.is_data() ||
                                      received[taken_].packet.psn.distance_from(first_psn()) < 0))
    ++taken_;
  return taken_ < received.size();
}

NakResponder::Arrival NakResponder::take_packet() {
  const TracedPacket& traced = trace_.all(Direction::received)[taken_++];
  const std::int32_t index = traced.packet.psn.distance_from(first_psn());
  const bool is_retransmission = index <= highest_;
  highest_ = std::max(highest_, index);
  return {traced, index, is_retransmission};
}

std::optional<NakResponder::Arrival> NakResponder::next(Duration wait) {
  if (!sender_.await([&] { return has_packet(); }, wait)) return {};
  return take_packet();
}

std::optional<NakResponder::Arrival> NakResponder::next_promptly(Duration wait) {
  const Lag lag = sender_.lag();
  const Time deadline = sender_.loop().now() + wait + 2 * sender_.cable_delay() +
                        2 * sender_.round_trip() + lag.path + lag.sending + lag.receiving;
  if (!has_packet() && !sender_.loop().run_until([&] { return has_packet(); }, deadline)) return {};
  return take_packet();
}

std::optional<NakResponder::Arrival> NakResponder::next_retransmission(Duration wait) {
  std::optional<Arrival> packet = next_promptly(wait);
  while (packet && !packet->is_retransmission) packet = next_promptly(wait);
  return packet;
}

void NakResponder::complete_message() {
  const std::int32_t last = packets_per_message_ - 1;
  const bool is_final = message_ + 1 == messages_per_qp;
  // A sender may ignore an ACK while it retransmits, so each packet draws another. Only the start
  // of the next message shows that one was taken.
  constexpr int max_packets = 16 * long_message_packets;
  for (int packets = 0; highest_ <= last; ++packets) {
    if (highest_ >= 0 && !has_packet()) acknowledge(highest_);
    if (is_final && highest_ == last && !has_packet()) break;
    if (packets == max_packets || !next(answer_timeout))
      throw Wedged(failure().value_or("the sender did not go on after an ACK"));
  }
  ++message_;
  highest_ -= packets_per_message_;
}

void NakResponder::finish() {
  if (!session_ || !sender_.capabilities().software_driven) return;
  while (message_ < messages_per_qp) complete_message();
  session_->job().finish();
  session_.reset();
}

Duration NakResponder::pause() const {
  return sender_.capabilities().precise_timestamps ? Duration(40us) : Duration(200ms);
}

Curve NakResponder::curve() const {
  Curve curve{"time_ns", "packet"};
  const std::vector packets = trace_.matching(Direction::received, [&](const Packet& packet) {
    return packet.is_data() && packet.psn.distance_from(first_psn()) >= 0;
  });
  for (const TracedPacket& traced : packets) {
    curve.points.push_back(
        {static_cast<double>((traced.first_bit - packets.front().first_bit) / 1ns),
         static_cast<double>(traced.packet.psn.distance_from(first_psn()))});
  }
  return curve;
}

std::optional<std::string> NakResponder::failure() const { return session_->job().failure(); }

}  // namespace rocelab
