#include "port/dpdk/pacer.hpp"

#include <algorithm>

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

/// On the wire. Every link takes these, whatever its MTU.
constexpr auto shortest_filler = static_cast<std::int64_t>(ethernet::wire_bytes(0));
constexpr std::size_t longest_length = 1514;
constexpr auto longest_filler = static_cast<std::int64_t>(ethernet::wire_bytes(longest_length));
constexpr std::uint16_t type_experimental = 0x88b6;

}  // namespace

Pacer::Pacer(Nic& nic, const NicClock& clock, const Timing& timing, Rate rate, Mac mac)
    : nic_(nic), clock_(clock), timing_(timing), rate_(rate) {
  append_big_endian(filler_, number_of(mac), 6);
  append_big_endian(filler_, number_of(mac), 6);
  append_big_endian(filler_, type_experimental, 2);
  filler_.resize(longest_length);
}

Time Pacer::open(Time now) {
  if (timing_.pacing != Pacing::filler) return now + timing_.margin;
  // The wait lets the NIC send all that it has, however far its crystal has drifted.
  const bool stale = now - origin_ > timing_.longest_stream;
  if (stale && now < position() + timing_.lead) return end_of_time;
  if (position() < now) {
    origin_ = now;
    bytes_ = 0;
  }
  return position();
}

std::int64_t Pacer::bytes_until(Time time) const {
  constexpr Int128 byte_second = Int128{8} * std::pico::den;
  const Int128 scaled = Int128{(time - origin_).count()} * rate_.bits_per_second;
  return static_cast<std::int64_t>((scaled + byte_second / 2) / byte_second - bytes_);
}

void Pacer::fill(std::size_t wire_bytes) {
  nic_.stage(Octets(filler_).first(wire_bytes - (longest_filler - longest_length)));
  bytes_ += wire_bytes;
}

void Pacer::approach(Time first_bit) {
  if (timing_.pacing == Pacing::scheduled) {
    nic_.hold_until(clock_.ticks_of(first_bit));
    origin_ = first_bit;
    bytes_ = 0;
    return;
  }
  // A gap that is too short for a filler is left out, and the next one makes up for it.
  for (std::int64_t gap = bytes_until(first_bit); gap >= shortest_filler;) {
    const std::int64_t bytes =
        gap <= longest_filler ? gap : std::min(longest_filler, gap - shortest_filler);
    fill(bytes);
    gap -= bytes;
  }
}

void Pacer::await(Time next, Time horizon) {
  if (timing_.pacing != Pacing::filler || next == end_of_time) return;
  std::int64_t room = std::min(bytes_until(horizon), bytes_until(next) - shortest_filler);
  for (; room >= longest_filler; room -= longest_filler) fill(longest_filler);
}

void Pacer::send(Octets frame, Time first_bit) {
  if (timing_.pacing != Pacing::tsc && bytes_until(first_bit) > 0) approach(first_bit);
  nic_.stage(frame);
  bytes_ += ethernet::wire_bytes(frame.size());
}

void Pacer::send(std::span<const Impression> frames) {
  std::size_t staged = 0;
  for (std::size_t index = 0; timing_.pacing != Pacing::tsc && index < frames.size(); ++index) {
    if (bytes_until(frames[index].first_bit) > 0) {
      if (index > staged) nic_.stage(frames.subspan(staged, index - staged));
      staged = index;
      approach(frames[index].first_bit);
    }
    bytes_ += ethernet::wire_bytes(frames[index].stencil->length());
  }
  nic_.stage(frames.subspan(staged));
}

}  // namespace rocelab
