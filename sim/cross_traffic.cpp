#include "sim/cross_traffic.hpp"

#include <cmath>

#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab::sim {
namespace {

constexpr std::uint16_t full_payload_bytes = 1024;

Frame background_frame(std::uint16_t payload_bytes) {
  return build_frame({.source_mac = Mac{0x0200'0000'00fb},
                      .destination_mac = Mac{0x0200'0000'00fc},
                      .source = IpAddress::parse("192.0.2.251"),
                      .destination = IpAddress::parse("192.0.2.252")},
                     {.opcode = Opcode::send_only,
                      .destination_qp = Qpn{0xfffffe},
                      .traffic_class = default_traffic_class,
                      .payload_bytes = payload_bytes});
}

}  // namespace

CrossTraffic::CrossTraffic(World& world, Rate rate, double load, Random random, Enqueue enqueue,
                           std::function<bool()> is_busy)
    : world_(world),
      rate_(rate),
      load_(load),
      random_(random),
      enqueue_(std::move(enqueue)),
      is_busy_(std::move(is_busy)),
      frame_(background_frame(full_payload_bytes)),
      frame_time_(rate.time_of(ethernet::wire_bytes(frame_.size()))),
      timer_(world, [this] { arrive(); }) {}

/// Returns an exponentially distributed gap between arrivals.
Duration CrossTraffic::next_gap() {
  // 53 random bits give a value in (0, 1]. The cap below keeps a tiny load from overflowing.
  const double uniform = static_cast<double>((random_.next() >> 11) + 1) * 0x1p-53;
  return std::chrono::round<Duration>(frame_time_ * std::min(-std::log(uniform) / load_, 1e9));
}

void CrossTraffic::arrive() {
  if (world_.now() > awake_until_ && !is_busy_()) return;
  enqueue_(frame_);
  timer_.set(world_.now() + next_gap());
}

void CrossTraffic::wake() {
  const bool was_awake = timer_.is_set();
  // Keep generating for 16 frame times after the bench's latest frame.
  awake_until_ = world_.now() + 16 * frame_time_;
  if (was_awake) return;
  // Draw a steady-state backlog, as the time that it takes to send. Each arrival adds one frame
  // time, and the gap after it drains the queue (Lindley's recursion).
  constexpr int warm_up_arrivals = 256;
  Duration backlog{};
  for (int arrival = 0; arrival < warm_up_arrivals; ++arrival)
    backlog = std::max(backlog + frame_time_ - next_gap(), Duration());
  // The frame at the head of the queue is partly sent, so a shorter frame stands in for its rest.
  if (const Duration rest = backlog % frame_time_; rest > rate_.time_of(ethernet::shortest))
    enqueue_(background_frame(static_cast<std::uint16_t>(full_payload_bytes * rest / frame_time_)));
  for (std::int64_t full_frames = backlog / frame_time_; full_frames > 0; --full_frames)
    enqueue_(frame_);
  timer_.set(world_.now() + next_gap());
}

}  // namespace rocelab::sim
