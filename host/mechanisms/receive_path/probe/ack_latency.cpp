#include "mechanisms/receive_path/probe/ack_latency.hpp"

#include <map>

#include <fmt/core.h>

#include "probing/experiment.hpp"
#include "probing/lone_response.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {

void require_fast_bursts(const ReceiverLink& link) {
  const Rate min_rate = std::min(gbps(10), link.rig().port(0).rate());
  if (link.max_send_rate() >= min_rate) return;
  throw OutOfReach(
      fmt::format("the receiver kept up with the tester.max_rate of {}; raise that to {}",
                  to_text(link.max_send_rate()), to_text(min_rate)));
}

void require_empty_writes(ReceiverLink& link) {
  const auto is_acknowledged = [&] {
    link.idle();
    Train empty = link.new_writes();
    empty.message_size = {};
    link.send({empty});
    return link.trace().await(Direction::received, &Packet::is_ack, ReceiverLink::idle_time);
  };
  // On any other path, the silence may be a lost frame.
  if (link.rig().capabilities().direct_cable && !is_acknowledged())
    throw OutOfReach(
        "the receiver does not acknowledge an empty WRITE, which this experiment needs");
}

Sample ack_latency_of(const TracedPacket& request, const TracedPacket& ack) {
  const Duration latency = ack.first_bit - request.last_bit;
  return {latency, latency, {evidence_of(request), evidence_of(ack)}};
}

void WriteBurst::add(std::size_t qp, std::uint64_t offset) {
  packets_.emplace_back(qp, link_.new_packet(qp, offset));
}

void WriteBurst::add_empty(std::size_t qp, bool migreq0) {
  add(qp, /*offset=*/0);
  Packet& packet = packets_.back().second;
  packet.payload_bytes = 0;
  packet.reth.length = 0;
  packet.migreq0 = migreq0;
}

std::optional<Sample> WriteBurst::send(Duration rest) {
  Rig& rig = link_.rig();
  Port& port = rig.port(0);
  std::map<std::size_t, Packet*> last_packets;
  for (auto& [qp, packet] : packets_) last_packets[qp] = &packet;
  for (const auto& [qp, packet] : last_packets) packet->ack_request = true;

  link_.idle(rest);
  // Each frame takes up to three engine commands.
  Time at = port.earliest(3 * packets_.size());
  for (const auto& [qp, packet] : packets_) {
    Frame frame = build_frame(link_.connection(qp).route, packet);
    const Duration gap = link_.max_send_rate().time_of(ethernet::wire_bytes(frame.size()));
    port.send(std::move(frame), at);
    at += gap;
  }
  const std::vector<TracedPacket>& sent = link_.trace().raw_frames();
  if (!rig.await([&] { return sent.size() >= packets_.size(); },
                 at - port.clock().now() + answer_timeout))
    throw Unmeasurable("the tester could not send its packets");
  TracedPacket request = sent[packets_.size() - 1];
  request.packet = packets_.back().second;

  std::vector<TracedPacket> acks;
  for (const auto& [qp, packet] : last_packets) {
    if (const std::optional<TracedPacket> ack = link_.await_ack(qp)) {
      acks.push_back(*ack);
    } else {
      link_.recover_losses(qp);
    }
  }
  if (acks.size() < last_packets.size()) return {};
  std::ranges::sort(acks, {}, &TracedPacket::first_bit);
  return ack_latency_of(request, acks[acks.size() / 2]);
}

Measurement is_slower_than_control(
    ReceiverLink& link, const std::function<std::optional<Sample>(bool suspect)>& trial) {
  constexpr std::size_t max_samples = 384;
  constexpr Duration fine_margin = 1500ns;
  constexpr Duration coarse_margin = 15us;
  std::vector<Sample> suspects;
  std::vector<Sample> controls;
  for (std::size_t wanted = 12; wanted <= max_samples; wanted *= 2) {
    while (suspects.size() < wanted) {
      for (const bool suspect : {true, false}) {
        std::optional<Sample> latency = link.retry_on_loss([&] { return trial(suspect); });
        if (!latency) link.give_up_on_loss();
        (suspect ? suspects : controls).push_back(std::move(*latency));
      }
    }
    Measurement suspect = median_of(suspects);
    const Measurement control = median_of(controls);
    const auto excess = [](const Value& time, const Value& baseline) {
      return std::get<Duration>(time) - std::get<Duration>(baseline);
    };
    const Duration least = excess(suspect.interval.low, control.interval.high);
    const Duration most = excess(suspect.interval.high, control.interval.low);
    const Duration margin = link.rig().capabilities().direct_cable ? fine_margin : coarse_margin;
    // ACKs that wait for a free-running timer stay too noisy for the fine margin.
    const bool shows_no_excess = wanted == max_samples && least <= Duration::zero();
    const bool is_slower = least > margin;
    if (!is_slower && most >= 2 * (shows_no_excess ? coarse_margin : margin)) continue;
    std::ranges::copy(control.evidence, std::back_inserter(suspect.evidence));
    Measurement found = Measurement::exactly(Flag{is_slower}, suspect.evidence);
    if (is_slower && link.rig().capabilities().direct_cable)
      found.responses = {lone_response("the trigger of the slowdown", "added_latency_ns",
                                       least / (1.0 * 1ns), most / (1.0 * 1ns))};
    return found;
  }
  throw Unmeasurable("the ACKs' times vary too much to show whether the receiver slows down",
                     if_device_is_cause(link.rig(), Absence::invalid));
}

}  // namespace rocelab
