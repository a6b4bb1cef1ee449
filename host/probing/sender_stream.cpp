#include "probing/sender_stream.hpp"

#include <algorithm>
#include <bit>

#include "common/error.hpp"
#include "probing/experiment.hpp"
#include "probing/validity.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

Workload stream_workload(const SenderStream::Options& options, Bytes message_size) {
  // Short messages must be many, to last as long as long ones, and queued deeply, to fill the link.
  constexpr std::uint64_t stream_bytes = 8'000'000'000;
  constexpr std::uint64_t queued_bytes = 1U << 20;
  const auto depth = std::clamp<std::uint64_t>(queued_bytes / message_size.count, 2, 128);
  return {.role = Role::sender,
          .qps = options.qps,
          .messages = std::max<std::uint64_t>(
              2000, options.stop_after ? 0 : stream_bytes / message_size.count),
          .message_size = message_size,
          .depth = options.stop_after ? 1 : static_cast<std::uint32_t>(depth),
          .mtu = options.mtu,
          .traffic_class = options.traffic_class,
          .timeout_code = no_timeout_code};
}

/// Starts the stream's workload, with shorter messages if the sender declines long ones.
std::unique_ptr<Session> open_stream(Rig& sender, const SenderStream::Options& options) {
  constexpr Bytes shortest_message{16U << 10};
  for (Bytes size = options.stop_after.value_or(sender.capabilities().largest_message);;
       size = Bytes{std::bit_floor(size.count / 16)}) {
    try {
      return std::make_unique<Session>(sender, stream_workload(options, size), options.addresses);
    } catch (const Unreachable&) {
      // A real host that cannot register the memory has a limit that its user should raise.
      if (options.stop_after || size <= shortest_message || sender.capabilities().software_driven)
        throw;
    }
  }
}

}  // namespace

SenderStream::SenderStream(Rig& sender, const Options& options)
    : sender_(sender),
      port_(sender.port(0)),
      session_(open_stream(sender, options)),
      withholds_acks_(options.stop_after.has_value()),
      frames_(options.qps),
      wire_bytes_(options.qps),
      records_(port_.listen([this](const Record& record) { on_record(record); })) {
  for (const Session::Qp& qp : session_->qps()) {
    Connection connection = port_.connection(qp.local);
    connection.acknowledge = !options.stop_after;
    port_.connect(qp.local, connection);
  }
  require_punctual_core(sender);
  // Let any earlier stream drain. A new QP that had to wait behind it would catch up on the lost
  // time after its first rate cut, and so distort the measurement.
  sender.loop().run_until(port_.earliest(/*commands=*/0) + 20us);
  sender.forget_lag();
  session_->job().go(Time());
  for (std::size_t qp = 0; qp < options.qps; ++qp) await_frames(1, qp);
}

void SenderStream::on_record(const Record& record) {
  if (record.sent() && !record.packet)
    raw_frame_times_.emplace_back(record.first_bit, record.last_bit);
  if (record.sent() || !record.connection || !record.packet || !record.packet->is_data()) return;
  const auto& qps = session_->qps();
  const auto qp = static_cast<std::size_t>(
      std::ranges::find(qps, *record.connection, &Session::Qp::local) - qps.begin());
  if (qp == qps.size() || (withholds_acks_ && record.order == Order::duplicate)) return;
  frames_[qp].push_back({record.first_bit, wire_bytes_[qp], record.packet->psn});
  wire_bytes_[qp] += static_cast<std::int64_t>(ethernet::wire_bytes(record.length));
}

void SenderStream::await_frames(std::size_t count, std::size_t qp) {
  if (sender_.await([&] { return frames_[qp].size() >= count; }, answer_timeout)) return;
  throw Wedged(session_->job().failure().value_or(
      frames_[qp].empty() ? "the sender sent nothing" : "the sender stopped sending"));
}

void SenderStream::watch_until(Time time) {
  sender_.loop().run_until(time + 2 * sender_.cable_delay() + sender_.round_trip());
}

RateFit SenderStream::settle() {
  // A QP's first packets are slowed by cold caches, so they are discarded.
  constexpr std::size_t cold_frames = 16;
  constexpr std::size_t warm_frames = 128;
  await_frames(cold_frames + warm_frames);
  frames_[0].erase(frames_[0].begin(), frames_[0].begin() + cold_frames);
  const RateFit fit(frames_[0]);
  jitter_ = fit.jitter();
  return fit;
}

Duration SenderStream::noise() const {
  // A quarter is added because later jitter may exceed that seen so far. The last 4 ps allow for
  // the rounding of timestamps to a picosecond.
  return std::max(jitter_, port_.resolution()) * 5 / 4 + sender_.lag().receiving + Duration(4);
}

Time SenderStream::send_cnps(Time at, Duration span, Duration gap) {
  const std::uint8_t traffic_class =
      sender_.capabilities().traffic_class(port_.reflexes().cnp_traffic_class);
  const Frame cnp = session_->frame(session_->qps().front(),
                                    {.opcode = Opcode::cnp, .traffic_class = traffic_class});
  gap = std::max(gap, 2 * port_.rate().time_of(ethernet::wire_bytes(cnp.size())));
  const std::int64_t count = span / gap + 1;
  port_.send(cnp, at, {static_cast<std::uint64_t>(count), gap});
  return at + count * gap;
}

void SenderStream::pause(Time at, std::uint16_t quanta) {
  // Pause every priority, since the tester does not know which one the sender uses for the stream.
  port_.send(build_pause(port_.mac(), Pause::of(all_priorities, quanta)), at);
}

void SenderStream::release(std::size_t qp, Time at) {
  session_->acknowledge(session_->qps()[qp], frames_[qp].back().psn, at);
}

TracedPacket SenderStream::await_sent(Time from) {
  from -= 2 * port_.resolution();
  if (!sender_.await(
          [&] { return !raw_frame_times_.empty() && raw_frame_times_.back().first >= from; },
          std::max(from - sender_.loop().now(), Duration()) + answer_timeout)) {
    throw Unmeasurable("the tester could not send its frames");
  }
  const auto [first_bit, last_bit] =
      *std::ranges::lower_bound(raw_frame_times_, from, {}, &std::pair<Time, Time>::first);
  return {.packet = {.opcode = Opcode::cnp}, .first_bit = first_bit, .last_bit = last_bit};
}

}  // namespace rocelab
