#include "datapath.hpp"

#include <algorithm>
#include <bit>

namespace independent_switch {

// Cut-through waits for the headers, and for a lead of four beats over the sending MAC.
Datapath::Datapath(const Settings& settings, std::uint64_t seed)
    : core_(settings, seed), cut_through_bytes_(std::max<std::size_t>(64, 4 * settings.bus_bytes)) {
  const Cycle poll_phase = core_.random.up_to(settings.watchdog.poll);
  ports_.reserve(settings.ports);
  for (std::size_t index = 0; index < settings.ports; ++index)
    ports_.emplace_back(core_, index, poll_phase);
}

std::vector<rocelab::design::Port> Datapath::signals() {
  std::vector<rocelab::design::Port> all;
  all.reserve(ports_.size());
  for (Port& port : ports_) all.push_back(port.bus.signals());
  return all;
}

void Datapath::link_up(std::size_t port, std::uint64_t bits_per_second) {
  ports_.at(port).bits_per_second = bits_per_second;
  ports_[port].transmitter.link_up(bits_per_second);
}

void Datapath::set_paused(std::size_t port, PriorityMask priorities) {
  ports_.at(port).transmitter.obey(priorities);
  next_event_ = core_.now;
}

void Datapath::tick() {
  for (Port& port : ports_) {
    if (port.bus.has_received_beat()) receive_beat(port);
    if (port.transmitter.is_sending() && port.transmitter.continue_frame(port.bus))
      next_event_ = core_.now;
  }
  if (core_.now >= next_event_) run_events();
  ++core_.now;
}

Cycle Datapath::idle_cycles() const {
  if (next_event_ <= core_.now) return 0;
  for (const Port& port : ports_)
    if (port.transmitter.is_sending()) return 0;
  return next_event_ == never ? never : next_event_ - core_.now;
}

void Datapath::enqueue_ready_frames(FrameQueue& frames) {
  while (!frames.empty() && frames.front().ready <= core_.now) {
    Frame& frame = frames.pop();
    ports_[frame.egress].transmitter.enqueue(frame);
  }
}

void Datapath::run_events() {
  core_.buffer.advance(core_.now);
  for (Port& port : ports_) {
    port.transmitter.run_timers();
    enqueue_ready_frames(port.pipeline);
  }
  enqueue_ready_frames(recirculating_);
  for (Port& port : ports_) port.transmitter.start_frame(port.bus);

  next_event_ = core_.buffer.next_event();
  if (!recirculating_.empty()) next_event_ = std::min(next_event_, recirculating_.front().ready);
  for (const Port& port : ports_) {
    next_event_ = std::min(next_event_, port.transmitter.next_event());
    if (!port.pipeline.empty()) next_event_ = std::min(next_event_, port.pipeline.front().ready);
  }
}

void Datapath::receive_beat(Port& port) {
  if (port.arriving == nullptr) {
    port.arriving = &core_.pool.acquire();
    port.is_cut_through = false;
  }
  Frame& frame = *port.arriving;
  port.bus.receive(frame);
  if (frame.is_complete) {
    if (!port.is_cut_through) store_and_forward(port, frame);
    core_.pool.release(frame);
    port.arriving = nullptr;
  } else if (core_.settings.pipeline.cut_through && frame.bytes.size() == cut_through_bytes_) {
    port.is_cut_through = try_cut_through(port, frame);
  }
}

bool Datapath::try_cut_through(Port& port, Frame& frame) {
  // The buffer needs the frame's length now, which only an IP header gives.
  const Headers headers = parse_headers(frame);
  if (headers.ip_offset == 0) return false;
  const PortMask targets = look_up(port, headers);
  if (!std::has_single_bit(targets)) return false;
  // A faster egress would run out of bytes in the middle of the frame.
  const auto egress = static_cast<std::size_t>(std::countr_zero(targets));
  if (ports_[egress].bits_per_second > port.bits_per_second) return false;
  forward(port, frame, headers, headers.ip_offset + headers.ip_length, egress);
  return true;
}

void Datapath::store_and_forward(Port& port, Frame& frame) {
  if (frame.has_bad_fcs || frame.bytes.size() < min_frame_bytes) return;
  const Headers headers = parse_headers(frame);
  if (headers.is_mac_control) {
    if (const auto pause = parse_pause(frame)) port.transmitter.obey(*pause);
    next_event_ = core_.now;
    return;
  }
  for (PortMask rest = look_up(port, headers); rest != 0; rest &= rest - 1) {
    const auto egress = static_cast<std::size_t>(std::countr_zero(rest));
    if (std::has_single_bit(rest)) {
      forward(port, frame, headers, frame.bytes.size(), egress);
    } else {
      Frame& copy = core_.pool.acquire();
      copy.bytes = frame.bytes;
      copy.is_complete = true;
      forward(port, copy, headers, copy.bytes.size(), egress);
      core_.pool.release(copy);
    }
  }
}

Datapath::PortMask Datapath::look_up(const Port& port, const Headers& headers) {
  constexpr std::uint64_t multicast_bit = std::uint64_t{1} << 40;
  if (core_.settings.forwarding.learns && (headers.source & multicast_bit) == 0)
    port_of_mac_[headers.source] = port.index;
  PortMask targets = 0;
  if (const auto known = port_of_mac_.find(headers.destination); known != port_of_mac_.end()) {
    targets = PortMask{1} << known->second;
  } else {
    for (const Port& each : ports_)
      if (each.bits_per_second != 0) targets |= PortMask{1} << each.index;
  }
  return targets & ~(PortMask{1} << port.index);
}

void Datapath::forward(Port& port, Frame& frame, const Headers& headers, std::size_t length,
                       std::size_t egress) {
  const Settings::Forwarding& rules = core_.settings.forwarding;
  if ((rules.mtu_counts_frame ? length + fcs_bytes : headers.ip_length) > rules.mtu) return;

  const bool is_ip = headers.ip_offset != 0;
  frame.length = length;
  frame.ip_offset = headers.ip_offset;
  frame.ingress = port.index;
  frame.egress = egress;
  frame.priority = is_ip ? rules.priority_of_dscp[headers.dscp] : headers.pcp;
  frame.cost = core_.buffer.cost_of(length);
  using Fate = IngressErrata::Fate;
  const Settings::Errata& errata = core_.settings.errata;
  const Fate fate = errata.harms_frames() ? port.errata.apply(errata, frame) : Fate::forward;
  if (fate == Fate::drop || !core_.buffer.admit(frame)) return;
  if (is_ip && rules.outgoing_dscp[headers.dscp] != headers.dscp)
    set_dscp(frame, rules.outgoing_dscp[headers.dscp]);

  // The pipeline keeps its order, so a late frame also holds up those behind it.
  const Settings::Pipeline& pipeline = core_.settings.pipeline;
  frame.ready = core_.now + pipeline.latency + core_.random.up_to(pipeline.jitter);
  if (core_.random.chance(pipeline.stall_chance)) frame.ready += pipeline.stall;
  if (fate == Fate::recirculate) frame.ready += errata.recirculation_time;
  ++frame.references;
  (fate == Fate::recirculate ? recirculating_ : port.pipeline).push(frame);
  next_event_ = std::min({next_event_, frame.ready, port.transmitter.next_event()});
}

}  // namespace independent_switch
