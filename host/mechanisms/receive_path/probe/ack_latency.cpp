#include "mechanisms/receive_path/probe/ack_latency.hpp"

#include <map>

#include <fmt/core.h>

#include "probing/experiment.hpp"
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

Sample ack_latency_of(const TracedPacket& request, const TracedPacket& ack) {
  const Duration latency = ack.first_bit - request.last_bit;
  return {latency, latency, {evidence_of(request), evidence_of(ack)}};
}

void WriteBurst::add(std::size_t qp, std::uint64_t offset, bool migreq0) {
  packets_.emplace_back(qp, link_.new_packet(qp, offset)).second.migreq0 = migreq0;
}

std::optional<Sample> WriteBurst::send() {
  Rig& rig = link_.rig();
  Port& port = rig.port(0);
  std::map<std::size_t, Packet*> last_packets;
  for (auto& [qp, packet] : packets_) last_packets[qp] = &packet;
  for (const auto& [qp, packet] : last_packets) packet->ack_request = true;

  link_.idle();
  // Each frame takes up to three engine commands.
  Time at = port.earliest(3 * packets_.size());
  for (const auto& [qp, packet] : packets_) {
    Frame frame = build_frame(link_.connection(qp).route, packet);
    const Duration gap = link_.max_send_rate().time_of(ethernet::wire_bytes(frame.size()));
    port.send(std::move(frame), at);
    at += std::max<Duration>(gap, 25ns);
  }
  const std::vector<TracedPacket>& sent = link_.trace().raw_frames();
  if (!rig.await([&] { return sent.size() >= packets_.size(); },
                 at - port.clock().now() + answer_timeout))
    throw Unmeasurable("the tester could not send its packets");
  TracedPacket request = sent[packets_.size() - 1];
  request.packet = packets_.back().second;

  std::optional<TracedPacket> last_ack;
  bool all_acked = true;
  for (const auto& [qp, packet] : last_packets) {
    const std::optional<TracedPacket> ack = link_.await_ack(qp);
    if (!ack) link_.recover_losses(qp);
    all_acked = all_acked && ack;
    if (ack && (!last_ack || ack->first_bit > last_ack->first_bit)) last_ack = ack;
  }
  return all_acked && last_ack ? std::optional(ack_latency_of(request, *last_ack)) : std::nullopt;
}

Measurement is_slower_than_control(
    ReceiverLink& link, Duration margin,
    const std::function<std::optional<Sample>(bool suspect)>& trial) {
  constexpr std::size_t max_samples = 384;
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
    const bool is_slower = excess(suspect.interval.low, control.interval.high) > margin;
    if (!is_slower && excess(suspect.interval.high, control.interval.low) >= 2 * margin) continue;
    std::ranges::copy(control.evidence, std::back_inserter(suspect.evidence));
    return Measurement::exactly(Flag{is_slower}, suspect.evidence);
  }
  throw Unmeasurable(
      fmt::format("the ACKs' times vary too much to show a difference of {}", to_text(margin)),
      if_device_is_cause(link.rig(), Absence::invalid));
}

}  // namespace rocelab
