#include "transmitter.hpp"

#include <algorithm>
#include <utility>

namespace independent_nic {

void Transmitter::schedule(QueuePair& pair) {
  if (!std::exchange(pair.is_scheduled, true)) rotation_.push_back(&pair);
}

void Transmitter::forget(const QueuePair& pair) {
  std::erase(rotation_, &pair);
  for (auto& queue : control_)
    control_count_ -= std::erase_if(queue, [&](const Control& c) { return c.pair == &pair; });
}

void Transmitter::send_control(const QueuePair& pair, const Packet& packet) {
  control_[priority_of(packet.traffic_class)].push_back({&pair, packet});
  ++control_count_;
}

void Transmitter::count_working_qps(std::size_t priority, std::int64_t change) {
  if (context_->settings.port.work_conserving) return;
  working_qps_[priority] += change;
  const auto busy = std::ranges::count_if(working_qps_, [](std::int64_t qps) { return qps > 0; });
  const double share = context_->link_rate / std::max(1.0, static_cast<double>(busy));
  for (Pacer& pacer : class_pacers_) {
    pacer = Pacer(Pacing::even, 0, context_->link_rate);
    pacer.set_rate(context_->now, share);
  }
}

Time Transmitter::run(std::uint8_t pause_requests) {
  const PortSettings& settings = context_->settings.port;
  const Time now = context_->now;
  if (port_->is_sending()) return never;
  if (stalled_length_ == 0) {
    // A frame is chosen up to a cycle early, so that rounding to cycles leaves no gap on the wire.
    if (now + settings.clock_period <= wire_free_at_)
      return wire_free_at_ - settings.clock_period + 1;
    retry_at_ = never;
    std::size_t length = build_pause_frame(pause_requests);
    if (length == 0) length = build_control_frame();
    if (length == 0) length = build_data_frame();
    if (length == 0) return retry_at_;
    const Time stall = context_->random.chance(settings.stall_chance) ? settings.stall_time : 0;
    stalled_length_ = length;
    stalled_until_ = now + whole_ticks(stall, settings.clock_period);
    wire_free_at_ = std::max(wire_free_at_, stalled_until_) +
                    transfer_time(wire_bytes(length), context_->link_rate);
  }
  if (now < stalled_until_) return stalled_until_;
  port_->present(std::exchange(stalled_length_, 0));
  return never;
}

bool Transmitter::is_due(Time time) {
  if (time <= context_->now) return true;
  retry_at_ = std::min(retry_at_, time);
  return false;
}

std::size_t Transmitter::build_pause_frame(std::uint8_t pause_requests) {
  if (!is_due(flow_control_->pause_frame_due_at(pause_requests))) return 0;
  return build_pause(source_mac_, flow_control_->next_pause_frame(pause_requests),
                     port_->frame_buffer());
}

std::size_t Transmitter::build_control_frame() {
  if (control_count_ == 0) return 0;
  for (std::size_t priority = priorities; priority-- > 0;) {
    std::deque<Control>& queue = control_[priority];
    if (queue.empty() || !is_due(flow_control_->paused_until(priority))) continue;
    Control control = queue.front();
    queue.pop_front();
    --control_count_;
    control.packet.migreq = context_->settings.port.migreq && control.packet.opcode != opcode::cnp;
    return build_packet(control.pair->qp, control.packet, port_->frame_buffer());
  }
  return 0;
}

std::size_t Transmitter::build_data_frame() {
  if (!is_due(errata_.busy_until())) return 0;
  for (std::size_t left = rotation_.size(); left > 0; --left) {
    if (turn_ >= rotation_.size()) turn_ = 0;
    QueuePair& pair = *rotation_[turn_];
    const Time request_at = pair.requester ? pair.requester->ready_at() : never;
    Time response_at = pair.responder ? pair.responder->ready_at() : never;
    if (request_at == never && response_at == never) {
      pair.is_scheduled = false;
      rotation_.erase(rotation_.begin() + static_cast<std::ptrdiff_t>(turn_));
      continue;
    }
    ++turn_;
    if (response_at != never) response_at = std::max(response_at, pair.limiter->ready_at());
    const std::size_t priority = priority_of(pair.qp.traffic_class);
    const Time class_at =
        std::max(flow_control_->paused_until(priority), class_pacers_[priority].ready_at());
    if (pair.responder && is_due(std::max(class_at, response_at)))
      return build_data_frame(pair, pair.responder->next_response());
    if (pair.requester && is_due(std::max(class_at, request_at)))
      return build_request_frame(pair, pair.requester->next_packet());
  }
  return 0;
}

std::size_t Transmitter::build_data_frame(QueuePair& pair, Packet packet) {
  packet.traffic_class = pair.qp.traffic_class;
  packet.migreq = context_->settings.port.migreq;
  const std::size_t length = build_packet(pair.qp, packet, port_->frame_buffer());
  pair.limiter->on_sent(wire_bytes(length), packet.payload);
  if (!context_->settings.port.work_conserving)
    class_pacers_[priority_of(packet.traffic_class)].charge(context_->now, wire_bytes(length), 0);
  return length;
}

std::size_t Transmitter::build_request_frame(QueuePair& pair, const Packet& packet) {
  const std::size_t length = build_data_frame(pair, packet);
  // Ethernet pads a frame by two bytes at most, so this byte is always in the ICRC.
  if (errata_.on_request(pair, packet, std::ssize(rotation_)))
    port_->frame_buffer()[length - 3] ^= 1;
  return length;
}

}  // namespace independent_nic
