#include "probing/switch_path.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "common/quantiles.hpp"
#include "probing/experiment.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t usual_payload = 1024;

std::optional<Pause> pause_in(const Record& record) {
  return record.bad_fcs || record.packet ? std::nullopt : parse_pause(record.bytes);
}

}  // namespace

SwitchPath::SwitchPath(Rig& rig, Verb verb, std::uint32_t path_mtu) : rig_(rig), verb_(verb) {
  const Capabilities& bench = rig.capabilities();
  const Workload workload{.mtu = path_mtu,
                          .traffic_class = bench.traffic_class(),
                          .ip = bench.ip.value_or(IpVersion::v4),
                          .vlan = bench.vlan};
  const std::array hops{rig.next_hop(/*index=*/0), rig.next_hop(/*index=*/1)};
  std::array<QpKey, 2> ends;
  for (std::size_t side = 0; side < 2; ++side) {
    qps_[side] = rig.port(side).open();
    ends[side] = {
        .qp = qps_[side], .ip = rig.address(side, workload.ip), .mac = rig.port(side).mac()};
  }
  // Port 0 comes last, so that `connection_` is left with its settings.
  for (const std::size_t side : {1, 0}) {
    connection_ = connection_to(ends[1 - side], ends[side], workload);
    connection_.route.destination_mac = hops[side];
    rig.port(side).connect(qps_[side], connection_);
  }
  dscp_ = workload.traffic_class >> 2;
  const auto size_with = [&](std::size_t payload) {
    return static_cast<std::uint32_t>(
        frame_length(workload.ip, workload.vlan.has_value(), opcode_of(verb, true, true), payload) +
        ethernet::fcs);
  };
  sizes_ = {size_with(usual_payload) - usual_payload, size_with(4), size_with(usual_payload)};
  records_ = {rig.port(0).listen([this](const Record& record) { on_first_port(record); }),
              rig.port(1).listen([this](const Record& record) { on_second_port(record); })};
  announce_second_port();
  measure_transit();
}

SwitchPath::~SwitchPath() {
  stop_trains(trial_.frames.size());
  stop_reverse_train();
}

/// Sends a frame from the second port, so that a bridge learns its MAC address. Then checks that a
/// frame gets through from the first port, which also makes a router resolve the second's address.
void SwitchPath::announce_second_port() {
  Port& second = rig_.port(1);
  const Connection& reverse = second.connection(qps_[1]);
  for (int tries = 0; tries < 3; ++tries) {
    second.send(build_frame(reverse.route, {.opcode = Opcode::send_only,
                                            .destination_qp = reverse.peer_qp,
                                            .traffic_class = reverse.traffic_class}),
                second.earliest(/*commands=*/3));
    // The transit time is not known yet, so let `finish` wait for a long time.
    transit_.high = answer_timeout;
    if (!send_one(sizes_.smallest).lost_any()) return;
  }
  // An operator's cabling or configuration is a likelier cause than the switch.
  if (rig_.capabilities().fixed_cabling) throw NoPath();
  throw Wedged("the switch forwarded no frame");
}

void SwitchPath::measure_transit() {
  std::vector<Duration> times;
  // Both extreme sizes are timed, because through a cut-through switch a longer frame takes less
  // time from its last bit in to its first bit out.
  for (int count = 0; count < 32; ++count) {
    const TrialFrame frame =
        send_one(count % 2 == 0 ? sizes_.smallest : sizes_.largest).frames.front();
    if (!frame.arrived) throw Unmeasurable("the switch lost a frame while its queues were empty");
    times.push_back(*frame.arrived - frame.sent);
  }
  std::ranges::sort(times);
  // Later frames may fall outside the range of these 32, so it is widened by a quarter at each end.
  const Duration margin = (times.back() - times.front()) / 4 + 2 * rig_.port(0).resolution();
  transit_ = {times.front() - margin, median(times), times.back() + margin};
}

std::uint32_t SwitchPath::packet_size(std::uint32_t frame_size) const {
  const std::size_t untagged =
      frame_length(connection_.route.source.version(), /*tagged=*/false,
                   opcode_of(verb_, true, true), frame_size - sizes_.empty);
  return static_cast<std::uint32_t>(untagged - ethernet::header);
}

Duration SwitchPath::lateness() const {
  const Lag lag = rig_.lag();
  return rig_.capabilities().precise_timestamps ? lag.sending + lag.receiving : Duration();
}

SwitchPath::TransitTime SwitchPath::transit() const {
  return {transit_.low - lateness(), transit_.usual, transit_.high + lateness()};
}

Duration SwitchPath::latency() const {
  return std::max(transit_.high - 2 * rig_.cable_delay(), Duration::zero());
}

Duration SwitchPath::min_gap(std::uint32_t size) const {
  const Rate line_rate = rig_.port(0).rate();
  return std::min(line_rate, rig_.capabilities().max_rate.value_or(line_rate))
      .time_of(ethernet::wire_bytes(size - ethernet::fcs));
}

void SwitchPath::set_dscp(std::uint8_t dscp) {
  dscp_ = dscp;
  connection_.traffic_class = ecn_capable_class(dscp);
  rig_.port(0).connect(qps_[0], connection_);
}

Time SwitchPath::begin(std::uint32_t size, std::size_t commands) {
  trial_ = {.size = size, .first_psn = next_psn_, .opcode = opcode_of(verb_, true, true)};
  frames_sent_ = 0;
  return std::max(rig_.port(0).earliest(/*commands=*/8), rig_.port(1).earliest(commands));
}

TrainId SwitchPath::start_train(std::size_t side, std::size_t count, Time start, Duration gap) {
  Port& port = rig_.port(side);
  // A gap is rounded, and may be a picosecond too short for the wire. Line rate is used then.
  const Duration line_gap = port.rate().time_of(ethernet::wire_bytes(trial_.size - ethernet::fcs));
  busy_until_ = std::max(busy_until_, start + gap * static_cast<std::int64_t>(count));
  return port.start({.connection = qps_[side],
                     .verb = verb_,
                     .first_psn = next_psn_,
                     .messages = count,
                     .message_size = {trial_.size - sizes_.empty},
                     .start = start,
                     .pace = gap > line_gap ? Pace(gap) : LineRate(),
                     .ack_last = false});
}

void SwitchPath::send(std::size_t count, Time start, Duration gap) {
  stop_trains(frames_sent_);
  const TrainId train = start_train(/*side=*/0, count, start, gap);
  next_psn_ = next_psn_ + count;
  trial_.frames.resize(trial_.frames.size() + count);
  trains_.emplace_back(train, trial_.frames.size());
}

void SwitchPath::send_reverse(std::size_t count, Time start, Duration gap) {
  Connection reverse = rig_.port(1).connection(qps_[1]);
  reverse.traffic_class = connection_.traffic_class;
  rig_.port(1).connect(qps_[1], reverse);
  reverse_train_ = start_train(/*side=*/1, count, start, gap);
  trial_.reverse.sent = count;
}

void SwitchPath::stop_reverse_train() {
  if (const std::optional<TrainId> train = std::exchange(reverse_train_, std::nullopt))
    rig_.port(1).stop(*train, rig_.loop().now());
}

void SwitchPath::stop_trains(std::size_t sent_count) {
  for (; !trains_.empty() && trains_.front().second <= sent_count; trains_.pop_front())
    rig_.port(0).stop(trains_.front().first, rig_.loop().now());
}

void SwitchPath::pause_egress(Time from, Time until, Priorities priorities) {
  send_pauses(/*side=*/1, from, until, priorities);
}

void SwitchPath::pause_reverse(Time from, Time until) {
  send_pauses(/*side=*/0, from, until, all_priorities);
}

void SwitchPath::send_pauses(std::size_t side, Time from, Time until, Priorities priorities) {
  Port& port = rig_.port(side);
  // The pause frame is repeated before it expires. No repeat may be so close to `until` that it
  // delays the resume frame, so the last repeat must also cover that margin.
  const Duration max_pause_time = port.rate().time_of(Pause::max_quanta * Pause::quantum_bytes);
  const Duration refresh =
      std::min<Duration>(max_pause_time * 3 / 4, max_pause_time - pause_reaction - 500ns);
  const auto copies = std::max(until - from - pause_reaction, Duration::zero()) / refresh + 1;
  port.send(build_pause(port.mac(), Pause::of(priorities, Pause::max_quanta)), from,
            {static_cast<std::uint64_t>(copies), refresh});
  port.send(build_pause(port.mac(), Pause::of(priorities, 0)), until);
  busy_until_ = std::max(busy_until_, until);
}

SwitchTrial SwitchPath::finish() {
  // This timeout is longer than one frame takes at the lowest rate to which a port can be shaped.
  const Duration drain_timeout = rig_.capabilities().precise_timestamps ? 20ms : 500ms;
  const auto is_drained = [&] {
    return trial_.settled == trial_.frames.size() && frames_sent_ == trial_.frames.size() &&
           trial_.reverse.arrivals.size() >= trial_.reverse.sent;
  };
  const auto deadline = [&] {
    return std::max(busy_until_ + transit_.high + rig_.lag().sending, last_arrival_) +
           drain_timeout;
  };
  Loop& loop = rig_.loop();
  while (!is_drained() && loop.now() < deadline()) loop.run_until(is_drained, deadline());
  // The last pause frames, from the tester or from the switch, may still be in flight.
  loop.run_until(std::max(loop.now(), busy_until_) + 2 * rig_.round_trip());
  // A switch need not send a new pause frame while its last one holds, so let that one end.
  if (trial_.xoff_at && trial_.resumed_at() > loop.now())
    loop.run_until([&] { return trial_.xon_at.has_value(); }, trial_.resumed_at());
  stop_trains(trial_.frames.size());
  stop_reverse_train();
  if (frames_sent_ < trial_.frames.size())
    throw Unmeasurable("the tester did not send all of its frames in time");
  // Frames are scheduled `pause_reaction` inside a pause. Allow the tester only half of that in
  // lateness, so that no frame can have been sent outside the pause.
  if (lateness() > pause_reaction / 2) {
    throw Unmeasurable(fmt::format("the tester ran late by up to {}; keep other work off its core",
                                   to_text(lateness())));
  }
  return std::exchange(trial_, {});
}

SwitchTrial SwitchPath::send_one(std::uint32_t size) {
  send(1, begin(size), min_gap(size));
  return finish();
}

SwitchTrial SwitchPath::send_one_paused(std::optional<Duration> span, Priorities priorities) {
  const Time start = begin(sizes_.smallest);
  const Duration max_transit = transit_.high + (transit_.high - transit_.low);
  pause_egress(start, start + span.value_or(max_transit + 4 * pause_reaction), priorities);
  send(1, start + pause_reaction, min_gap(sizes_.smallest));
  return finish();
}

bool SwitchPath::was_held_by_pause(const SwitchTrial& trial) const {
  const std::optional<Time> arrived = trial.frames.front().arrived;
  return arrived && *arrived + 2 * rig_.port(1).resolution() >= trial.pause_end;
}

std::optional<std::size_t> SwitchPath::index_of(const Record& record, std::size_t side) const {
  if (!record.packet || record.connection != qps_[side]) return {};
  const std::int32_t index = record.packet->psn.distance_from(trial_.first_psn);
  if (index < 0 || index >= std::ssize(trial_.frames)) return {};
  return index;
}

void SwitchPath::on_first_port(const Record& record) {
  if (record.sent()) {
    if (const std::optional<std::size_t> index = index_of(record, 0)) {
      trial_.frames[*index].sent = record.last_bit;
      frames_sent_ = *index + 1;
    }
  } else if (record.connection == qps_[0] && trial_.reverse.sent > 0) {
    trial_.reverse.arrivals.push_back(last_arrival_ = record.first_bit);
  } else if (const std::optional<Pause> pause = pause_in(record)) {
    trial_.note_pause(*pause, record.first_bit, rig_.port(0).rate());
  }
}

void SwitchPath::on_second_port(const Record& record) {
  if (record.sent()) {
    // The reverse frames are packets of a QP, and the tester's pause frames are not.
    if (record.connection) return;
    if (trial_.pause_start == Time()) trial_.pause_start = record.last_bit;
    trial_.pause_end = record.last_bit;
    return;
  }
  if (const std::optional<Pause> pause = pause_in(record)) {
    if (paused_priorities(*pause) != 0 && !trial_.reverse.xoff_at)
      trial_.reverse.xoff_at = record.first_bit;
    return;
  }
  const std::optional<std::size_t> index = index_of(record, 1);
  if (!index || !record.packet || trial_.frames[*index].arrived) return;
  trial_.frames[*index].arrived = last_arrival_ = record.first_bit;
  trial_.frames[*index].marked = record.packet->is_marked();
  trial_.frames[*index].dscp = record.packet->traffic_class >> 2;
  ++trial_.arrived;
  trial_.settled = std::max(trial_.settled, *index + 1);
}

}  // namespace rocelab
