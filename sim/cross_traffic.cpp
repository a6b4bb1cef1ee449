#include "sim/cross_traffic.hpp"

#include <cmath>

#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab::sim {
namespace {

constexpr std::uint16_t full_payload = 1024;

Frame stranger(std::uint16_t payload_bytes) {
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

CrossTraffic::CrossTraffic(World& world, Rate rate, double load, Random random, Enqueue enqueue)
    : world_(world),
      rate_(rate),
      load_(load),
      random_(random),
      enqueue_(std::move(enqueue)),
      frame_(stranger(full_payload)),
      frame_time_(rate.time_of(ethernet::wire_bytes(frame_.size()))),
      timer_(world, [this] { arrive(); }) {}

Duration CrossTraffic::next_gap() {
  const double uniform = static_cast<double>((random_.next() >> 11) + 1) * 0x1p-53;
  return std::chrono::round<Duration>(frame_time_ * std::min(-std::log(uniform) / load_, 1e9));
}

void CrossTraffic::arrive() {
  if (world_.now() > awake_until_) return;
  enqueue_(frame_);
  timer_.set(world_.now() + next_gap());
}

void CrossTraffic::wake() {
  const bool was_awake = timer_.is_set();
  awake_until_ = world_.now() + 16 * frame_time_;
  if (was_awake) return;
  constexpr int arrivals_remembered = 256;
  Duration backlog{};
  for (int arrival = 0; arrival < arrivals_remembered; ++arrival)
    backlog = std::max(backlog + frame_time_ - next_gap(), Duration());
  // The frame at the head is partly gone.
  if (const Duration rest = backlog % frame_time_; rest > rate_.time_of(ethernet::shortest))
    enqueue_(stranger(static_cast<std::uint16_t>(full_payload * rest / frame_time_)));
  for (std::int64_t whole = backlog / frame_time_; whole > 0; --whole) enqueue_(frame_);
  timer_.set(world_.now() + next_gap());
}

}  // namespace rocelab::sim
