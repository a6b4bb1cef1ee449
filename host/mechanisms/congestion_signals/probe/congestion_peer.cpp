#include "mechanisms/congestion_signals/probe/congestion_peer.hpp"

#include <algorithm>
#include <bit>

#include "common/error.hpp"
#include "probing/experiment.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::signals {
namespace {

/// Opens a stream of the longest messages that the sender accepts.
std::unique_ptr<Session> open_stream(Rig& sender, const CongestionPeer::Options& options) {
  constexpr Bytes shortest_message{4096};
  constexpr std::uint64_t stream_bytes = std::uint64_t{1} << 34;
  // Keep this many bytes posted if possible, so that the send queue does not act as a window.
  constexpr std::uint64_t queued_bytes = std::uint64_t{64} << 20;
  Bytes size = std::min(options.lone_message.value_or(Bytes{stream_bytes}),
                        sender.capabilities().largest_message);
  while (true) {
    const auto depth =
        static_cast<std::uint32_t>(std::clamp<std::uint64_t>(queued_bytes / size.count, 2, 128));
    try {
      return std::make_unique<Session>(sender,
                                       Workload{.role = Role::sender,
                                                .messages = stream_bytes / size.count,
                                                .message_size = size,
                                                .depth = options.lone_message ? 1 : depth,
                                                .mtu = options.mtu,
                                                .timeout_code = no_timeout_code},
                                       std::vector{options.address});
    } catch (const Unreachable&) {
      if (size <= shortest_message) throw;
      size = std::max(shortest_message, Bytes{std::bit_floor(size.count / 4)});
    }
  }
}

}  // namespace

CongestionPeer::CongestionPeer(Rig& sender, const Options& options)
    : sender_(sender),
      port_(sender.port(0)),
      session_(open_stream(sender, options)),
      policies_{{Time::min(), {.by_reflex = true, .delay = shortest_host_delay()}}},
      cnp_(session_->frame(qp(), {.opcode = Opcode::cnp,
                                  .traffic_class = sender.capabilities().traffic_class(
                                      port_.reflexes().cnp_traffic_class)})),
      ack_timer_(sender.loop(), [this] { send_next_ack(); }),
      cnp_timer_(sender.loop(), [this] { send_next_cnp(); }),
      records_(port_.listen([this](const Record& record) { on_record(record); })) {
  Connection connection = port_.connection(qp().local);
  connection.acknowledge = true;
  port_.connect(qp().local, connection);
  // Wait for the frames of any earlier stream to leave the cable.
  watch_until(soon() + 2 * sender.cable_delay() + 20us);
  session_->job().go(Time());
  if (!sender.await([&] { return frames_.size() >= 2; }, answer_timeout))
    throw Wedged(session_->job().failure().value_or("the sender sent nothing"));
}

CongestionPeer::~CongestionPeer() {
  if (drops_reflex_acks_) port_.clear_rules();
}

std::size_t CongestionPeer::index_at(Time time) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(frames_, time, {}, &Arrival::at) -
                                  frames_.begin());
}

std::int64_t CongestionPeer::count(Time from, Time to) const {
  return static_cast<std::int64_t>(index_at(to)) - static_cast<std::int64_t>(index_at(from));
}

Duration CongestionPeer::longest_idle(Time from, Time to) const {
  Duration longest{};
  for (std::size_t index = index_at(from), end = index_at(to); index < end; ++index) {
    longest = std::max(longest, frames_[index].at - from);
    from = frames_[index].at;
  }
  return std::max(longest, to - from);
}

bool CongestionPeer::idles_between_messages(Time from, Time to) const {
  // If messages are this short, any limit stops the sender at the end of one.
  constexpr std::int64_t few_packets = 4;
  const std::int64_t packets = session_->workload().packets_per_message();
  const Duration longest = longest_idle(from, to);
  for (std::size_t index = index_at(from), end = index_at(to); index <= end; ++index) {
    const Arrival& before = frames_[index - 1];
    if ((index < end ? frames_[index].at : to) - std::max(from, before.at) == longest)
      return packets > few_packets && (before.packet + 1) % packets == 0;
  }
  return false;
}

std::optional<Time> CongestionPeer::first_retransmission(Time from) const {
  const auto found = std::ranges::lower_bound(retransmissions_, from);
  return found == retransmissions_.end() ? std::nullopt : std::optional(*found);
}

Duration CongestionPeer::frame_time() const {
  return port_.rate().time_of(ethernet::wire_bytes(frame_length_));
}

Evidence CongestionPeer::evidence_at(Time time) const {
  const Arrival& frame = frames_[std::min(index_at(time), frames_.size() - 1)];
  return {.packet = "WRITE", .psn = psn_of(frame.packet), .time = frame.at};
}

Psn CongestionPeer::psn_of(std::int64_t packet) const {
  return qp().first_psn + static_cast<std::uint64_t>(packet);
}

Time CongestionPeer::soon() const {
  return std::max(sender_.loop().now() + lead(), port_.earliest(/*commands=*/2));
}

void CongestionPeer::watch_until(Time time) { sender_.loop().run_until(time + port_.round_trip()); }

bool CongestionPeer::watch_until(Time time, const std::function<bool()>& done) {
  return sender_.loop().run_until(done, time + port_.round_trip());
}

bool CongestionPeer::await_frames(std::size_t more, Time deadline) {
  const std::size_t wanted = frames_.size() + more;
  return watch_until(deadline, [&] { return frames_.size() >= wanted; });
}

Duration CongestionPeer::shortest_host_delay() const {
  return std::max(port_.round_trip() * 3 / 2, port_.reflexes().ack_delay);
}

Duration CongestionPeer::delay_acks(Time from, Duration delay) {
  delay = std::max(delay, shortest_host_delay());
  take_over_acks(from, delay);
  return delay;
}

void CongestionPeer::withhold_acks(Time from) { take_over_acks(from, std::nullopt); }

void CongestionPeer::take_over_acks(Time from, std::optional<Duration> delay) {
  if (!std::exchange(drops_reflex_acks_, true)) {
    // Drop the reflex's ACKs for the packets that arrive from `from` on. The rule starts slightly
    // late, so that it cannot drop the ACK of an earlier packet.
    constexpr Duration rule_precision = 50ns;
    port_.add_rule({.kind = PacketKind::ack,
                    .qp = qp().local,
                    .repeats = true,
                    .from = from + port_.reflexes().ack_delay + rule_precision});
  }
  policies_.erase(policies_.lower_bound(from), policies_.end());
  policies_[from] = {.delay = delay};
}

void CongestionPeer::resume_prompt_acks() {
  port_.clear_rules();
  drops_reflex_acks_ = false;
  // The host keeps sending ACKs until the drop rule has certainly been removed.
  policies_ = {{Time::min(), {.delay = shortest_host_delay()}},
               {soon(), {.by_reflex = true, .delay = shortest_host_delay()}}};
  acknowledge(highest_packet_);
}

Time CongestionPeer::acknowledge(std::int64_t packet) {
  const Time at = soon();
  queue_ack(at, packet);
  return at;
}

Time CongestionPeer::nak(std::int64_t packet) {
  const Time at = soon();
  port_.send(session_->frame(qp(), {.opcode = Opcode::acknowledge,
                                    .psn = psn_of(packet),
                                    .aeth = {.syndrome = Aeth::sequence_nak}}),
             at);
  return at;
}

void CongestionPeer::send_cnps(Time from, Time until, Duration gap) {
  cnps_.push_back({from, until, gap});
  if (cnps_.size() == 1) cnp_timer_.set(from - lead());
}

void CongestionPeer::on_record(const Record& record) {
  if (record.sent() || record.connection != qp().local || !record.packet ||
      !record.packet->is_data())
    return;
  const std::int64_t packet =
      highest_packet_ + record.packet->psn.distance_from(psn_of(highest_packet_));
  if (!frames_.empty() && packet <= frames_.back().packet)
    retransmissions_.push_back(record.first_bit);
  // The first frame is longer than the rest, by its RETH.
  if (frames_.size() < 2) frame_length_ = record.length;
  frames_.push_back({record.first_bit, packet});
  highest_packet_ = std::max(highest_packet_, packet);

  const bool requests_ack = record.packet->ack_request;
  if (!requests_ack && record.last_bit < last_acknowledged_ + unasked_ack_interval) return;
  last_acknowledged_ = record.last_bit;
  const AckPolicy& policy = std::prev(policies_.upper_bound(record.last_bit))->second;
  if (policy.delay && !(requests_ack && policy.by_reflex))
    queue_ack(record.last_bit + *policy.delay, highest_packet_);
}

/// Schedules an ACK from the host. ACKs are cumulative, so it replaces any pending ACK that it
/// would overtake. It also replaces those that are due just before it, because a host with a long
/// round trip to the engine cannot issue commands that fast.
void CongestionPeer::queue_ack(Time due, std::int64_t packet) {
  const Duration merged_span = port_.round_trip() / 8;
  Time first_due = due;
  while (!acks_.empty() && acks_.back().packet <= packet &&
         (acks_.back().due >= due || acks_.back().first_due + merged_span > due)) {
    first_due = std::min(first_due, acks_.back().first_due);
    acks_.pop_back();
  }
  acks_.push_back({due, first_due, packet});
  if (acks_.size() == 1) ack_timer_.set(due - lead());
}

void CongestionPeer::send_next_ack() {
  session_->acknowledge(qp(), psn_of(acks_.front().packet), acks_.front().due);
  acks_.pop_front();
  if (!acks_.empty()) ack_timer_.set(acks_.front().due - lead());
}

/// The engine sends raw frames in the order in which it gets them. So each CNP is handed over only
/// when it is due, or it would hold up the ACKs that are due before it.
void CongestionPeer::send_next_cnp() {
  CnpSeries& series = cnps_.front();
  port_.send(cnp_, series.next);
  series.next += series.gap;
  if (series.next > series.until) cnps_.pop_front();
  if (!cnps_.empty()) cnp_timer_.set(cnps_.front().next - lead());
}

}  // namespace rocelab::signals
