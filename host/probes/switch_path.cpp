#include "probes/switch_path.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "probes/experiments.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t path_mtu = 1024;

Frame pause_of(const Port& port, std::uint16_t quanta) {
  return build_pause(port.mac(), Pause::of(all_priorities, quanta));
}

}  // namespace

Evidence Passage::evidence(std::size_t index) const {
  const Flight& frame = frames[index];
  return {false, frame.marked ? "marked SEND" : "SEND", first_psn + index,
          frame.arrived.value_or(Time())};
}

SwitchPath::SwitchPath(Rig& rig) : rig_(rig) {
  const Network& network = rig.network();
  const Workload workload{.mtu = path_mtu,
                          .traffic_class = network.traffic_class(),
                          .ip = network.ip.value_or(IpVersion::v4),
                          .vlan = network.vlan};
  const std::array hops{rig.next_hop(0), rig.next_hop(1)};
  std::array<QpKey, 2> ends;
  for (std::size_t side = 0; side < 2; ++side) {
    qps_[side] = rig.port(side).open();
    ends[side] = {
        .qp = qps_[side], .ip = rig.address(side, workload.ip), .mac = rig.port(side).mac()};
  }
  for (const std::size_t side : {1, 0}) {
    outward_ = connection_to(ends[1 - side], ends[side], workload);
    outward_.route.destination_mac = hops[side];
    rig.port(side).connect(qps_[side], outward_);
  }
  dscp_ = workload.traffic_class >> 2;
  const auto size_with = [&](std::size_t payload) {
    return static_cast<std::uint32_t>(
        frame_length(workload.ip, workload.vlan.has_value(), Opcode::send_only, payload) +
        ethernet::fcs);
  };
  sizes_ = {size_with(path_mtu) - path_mtu, size_with(4), size_with(path_mtu)};
  records_ = {rig.port(0).listen([this](const Record& record) { on_first_port(record); }),
              rig.port(1).listen([this](const Record& record) { on_second_port(record); })};
  introduce();
  time_crossing();
}

SwitchPath::~SwitchPath() { stop_trains(passage_.frames.size()); }

/// Teaches a bridge where the second port is, and has a router ask for it.
void SwitchPath::introduce() {
  Port& second = rig_.port(1);
  const Connection& back = second.connection(qps_[1]);
  for (int tries = 0; tries < 3; ++tries) {
    second.send(build_frame(back.route, {.opcode = Opcode::send_only,
                                         .destination_qp = back.peer_qp,
                                         .traffic_class = back.traffic_class}),
                second.earliest(3));
    crossing_.high = longest_answer;
    if (!cross(sizes_.least).lost_any()) return;
  }
  // Only a real switch has cabling and a configuration that could be to blame.
  if (rig_.live()) throw NoPath();
  throw Wedged("the switch forwarded no frame");
}

void SwitchPath::time_crossing() {
  std::vector<Duration> times;
  // A switch that cuts through is quicker, from last bit to first, with a longer frame.
  for (int count = 0; count < 32; ++count) {
    const Flight frame = cross(count % 2 == 0 ? sizes_.least : sizes_.most).frames.front();
    if (!frame.arrived) throw Unmeasurable("the switch lost a frame while its queues were empty");
    times.push_back(*frame.arrived - frame.sent);
  }
  std::ranges::sort(times);
  const Duration unseen = (times.back() - times.front()) / 4 + 2 * rig_.port(0).resolution();
  crossing_ = {times.front() - unseen, times[times.size() / 2], times.back() + unseen};
}

Duration SwitchPath::lateness() const {
  const Lag lag = rig_.lag();
  return rig_.through_os() ? Duration() : lag.sending + lag.receiving;
}

SwitchPath::Crossing SwitchPath::crossing() const {
  return {crossing_.low - lateness(), crossing_.usual, crossing_.high + lateness()};
}

Duration SwitchPath::latency() const {
  return std::max(crossing_.high - 2 * rig_.cable_delay(), Duration::zero());
}

Duration SwitchPath::least_gap(std::uint32_t size) const {
  const Rate line = rig_.port(0).rate();
  return std::min(line, rig_.network().max_rate.value_or(line))
      .time_of(ethernet::wire_bytes(size - ethernet::fcs));
}

void SwitchPath::use(std::uint8_t dscp) {
  dscp_ = dscp;
  outward_.traffic_class = ecn_capable_class(dscp);
  rig_.port(0).connect(qps_[0], outward_);
}

Time SwitchPath::begin(std::uint32_t size, std::size_t commands) {
  passage_ = {.size = size, .first_psn = next_psn_};
  sent_ = 0;
  return std::max(rig_.port(0).earliest(8), rig_.port(1).earliest(commands));
}

void SwitchPath::send(std::size_t count, Time start, Duration gap) {
  stop_trains(sent_);
  // A gap is rounded, and so may be a picosecond less than the wire allows.
  const Duration line =
      rig_.port(0).rate().time_of(ethernet::wire_bytes(passage_.size - ethernet::fcs));
  const TrainId train = rig_.port(0).start({.connection = qps_[0],
                                            .verb = Verb::send,
                                            .first_psn = next_psn_,
                                            .messages = count,
                                            .message_size = {passage_.size - sizes_.empty},
                                            .start = start,
                                            .pace = gap > line ? Pace(gap) : LineRate(),
                                            .ack_last = false});
  next_psn_ = next_psn_ + count;
  passage_.frames.resize(passage_.frames.size() + count);
  trains_.emplace_back(train, passage_.frames.size());
  busy_until_ = std::max(busy_until_, start + gap * static_cast<std::int64_t>(count));
}

void SwitchPath::stop_trains(std::size_t sent) {
  for (; !trains_.empty() && trains_.front().second <= sent; trains_.pop_front())
    rig_.port(0).stop(trains_.front().first, rig_.loop().now());
}

void SwitchPath::hold(Time from, Time until) {
  Port& port = rig_.port(1);
  // No copy may be so near the end that it delays the release, and the last must outlast that gap.
  const Duration longest = port.rate().time_of(Pause::most_quanta * Pause::quantum_bytes);
  const Duration refresh = std::min<Duration>(longest * 3 / 4, longest - pause_reaction - 500ns);
  const auto copies = std::max(until - from - pause_reaction, Duration::zero()) / refresh + 1;
  port.send(pause_of(port, Pause::most_quanta), from,
            {static_cast<std::uint64_t>(copies), refresh});
  port.send(pause_of(port, 0), until);
  busy_until_ = std::max(busy_until_, until);
}

void SwitchPath::trickle(Time from, std::size_t steps, Duration step) {
  Port& port = rig_.port(1);
  const Duration quantum = port.rate().time_of(Pause::quantum_bytes);
  const auto quanta = static_cast<std::uint16_t>(step / quantum + 1);
  const Duration period = quantum * quanta + port.rate().time_of(passage_.size / 2);
  port.send(pause_of(port, quanta), from, {steps, period});
  busy_until_ = std::max(busy_until_, from + period * static_cast<std::int64_t>(steps));
}

Passage SwitchPath::finish() {
  // Longer than a frame takes at the slowest rate that a port can be shaped to.
  const Duration quiet = rig_.through_os() ? 500ms : 20ms;
  const auto empty = [&] {
    return passage_.settled == passage_.frames.size() && sent_ == passage_.frames.size();
  };
  const auto deadline = [&] {
    return std::max(busy_until_ + crossing_.high + rig_.lag().sending, last_arrival_) + quiet;
  };
  Loop& loop = rig_.loop();
  while (!empty() && loop.now() < deadline()) loop.run_until(empty, deadline());
  // The last pause frames, the tester's and the switch's, may still be on their way.
  loop.run_until(std::max(loop.now(), busy_until_) + 2 * rig_.round_trip());
  stop_trains(passage_.frames.size());
  if (sent_ < passage_.frames.size())
    throw Unmeasurable("the tester did not send all of its frames in time");
  // Frames are placed in a hold with this much to spare.
  if (lateness() > pause_reaction / 2) {
    throw Unmeasurable(fmt::format("the tester ran late by up to {}; keep other work off its core",
                                   to_text(lateness())));
  }
  return std::exchange(passage_, {});
}

Passage SwitchPath::cross(std::uint32_t size) {
  send(1, begin(size), least_gap(size));
  return finish();
}

Duration SwitchPath::longest_crossing() const {
  return crossing_.high + (crossing_.high - crossing_.low) + pause_reaction;
}

Passage SwitchPath::cross_held(std::optional<Duration> span) {
  const Time start = begin(sizes_.least);
  hold(start, start + span.value_or(longest_crossing() + 3 * pause_reaction));
  send(1, start + pause_reaction, least_gap(sizes_.least));
  return finish();
}

bool SwitchPath::waited(const Passage& held) const {
  const std::optional<Time> arrived = held.frames.front().arrived;
  return arrived && *arrived + 2 * rig_.port(1).resolution() >= held.released;
}

std::optional<std::size_t> SwitchPath::index_of(const Record& record, std::size_t side) const {
  if (!record.packet || record.connection != qps_[side]) return {};
  const std::int32_t index = record.packet->psn.distance_from(passage_.first_psn);
  if (index < 0 || index >= std::ssize(passage_.frames)) return {};
  return index;
}

void SwitchPath::on_first_port(const Record& record) {
  if (record.sent()) {
    if (const std::optional<std::size_t> index = index_of(record, 0)) {
      passage_.frames[*index].sent = record.last_bit;
      sent_ = *index + 1;
    }
  } else if (const auto pause = record.bad_fcs ? std::nullopt : parse_pause(record.bytes)) {
    bool stops = false;
    for (Priority priority = 0; priority < priority_count; ++priority)
      stops = stops || ((pause->priorities & only(priority)) != 0 && pause->quanta[priority] > 0);
    if (stops && !passage_.paused) passage_.paused = record.first_bit;
    if (!stops && passage_.paused) passage_.resumed = record.first_bit;
  }
}

void SwitchPath::on_second_port(const Record& record) {
  if (record.sent()) {
    if (passage_.held == Time()) passage_.held = record.last_bit;
    passage_.released = record.last_bit;
    return;
  }
  const std::optional<std::size_t> index = index_of(record, 1);
  if (!index || !record.packet || passage_.frames[*index].arrived) return;
  passage_.frames[*index].arrived = last_arrival_ = record.first_bit;
  passage_.frames[*index].marked = record.packet->is_marked();
  ++passage_.arrived;
  passage_.settled = std::max(passage_.settled, *index + 1);
}

}  // namespace rocelab
