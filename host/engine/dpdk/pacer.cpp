#include "engine/dpdk/pacer.hpp"

#include <algorithm>

#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

/// Filler sizes count wire bytes. They stay within standard Ethernet's limits, so any link accepts
/// them.
constexpr auto shortest_filler = static_cast<std::int64_t>(ethernet::wire_bytes(0));
/// The longest filler's frame length, without preamble, FCS or interframe gap.
constexpr std::size_t longest_length = 1514;
constexpr auto longest_filler = static_cast<std::int64_t>(ethernet::wire_bytes(longest_length));
/// IEEE 802's second local experimental EtherType.
constexpr std::uint16_t type_experimental = 0x88b6;

}  // namespace

Pacer::Pacer(Nic& nic, const NicClock& clock, const Timing& timing, Rate rate, Mac mac)
    : nic_(nic), clock_(clock), timing_(timing), rate_(rate) {
  append_ethernet(filler_, mac, mac);
  append_big_endian(filler_, type_experimental, 2);
  filler_.resize(longest_length);
}

Time Pacer::begin_poll(Time now) {
  if (timing_.pacing != Pacing::filler) return now + timing_.margin;
  // The NIC's oscillator drifts from the core's, so a long stream is restarted. First wait for the
  // NIC to send everything that it holds.
  const bool stale = now - stream_start_ > timing_.max_filler_stream;
  if (stale && now < wire_free() + timing_.lead) return end_of_time;
  if (wire_free() < now) {
    stream_start_ = now;
    stream_bytes_ = 0;
  }
  return wire_free();
}

std::int64_t Pacer::bytes_until(Time time) const {
  // Picoseconds times bits per second, divided by this, give bytes.
  constexpr Int128 byte_second = Int128{8} * std::pico::den;
  const Int128 scaled = Int128{(time - stream_start_).count()} * rate_.bits_per_second;
  return static_cast<std::int64_t>((scaled + byte_second / 2) / byte_second - stream_bytes_);
}

void Pacer::fill(std::size_t wire_bytes) {
  // Subtract the preamble, FCS and interframe gap.
  nic_.stage(Octets(filler_).first(wire_bytes - (longest_filler - longest_length)));
  stream_bytes_ += wire_bytes;
}

void Pacer::delay_next_frame_to(Time first_bit) {
  if (timing_.pacing == Pacing::scheduled) {
    nic_.hold_until(clock_.ticks_of(first_bit));
    stream_start_ = first_bit;
    stream_bytes_ = 0;
    return;
  }
  // A gap that is too short for a filler is left out, and the next gap makes up for it.
  for (std::int64_t gap = bytes_until(first_bit); gap >= shortest_filler;) {
    // Never leave a remainder that is too short for a filler.
    const std::int64_t bytes =
        gap <= longest_filler ? gap : std::min(longest_filler, gap - shortest_filler);
    fill(bytes);
    gap -= bytes;
  }
}

void Pacer::fill_until(Time next, Time horizon) {
  if (timing_.pacing != Pacing::filler || next == end_of_time) return;
  std::int64_t room = std::min(bytes_until(horizon), bytes_until(next) - shortest_filler);
  for (; room >= longest_filler; room -= longest_filler) fill(longest_filler);
}

void Pacer::send(Octets frame, Time first_bit) {
  if (timing_.pacing != Pacing::tsc && bytes_until(first_bit) > 0) delay_next_frame_to(first_bit);
  nic_.stage(frame);
  stream_bytes_ += ethernet::wire_bytes(frame.size());
}

void Pacer::send(std::span<const PrebuiltFrame> frames) {
  // The number of leading frames that have been passed to the NIC.
  std::size_t staged = 0;
  for (std::size_t index = 0; timing_.pacing != Pacing::tsc && index < frames.size(); ++index) {
    if (bytes_until(frames[index].first_bit) > 0) {
      if (index > staged) nic_.stage(frames.subspan(staged, index - staged));
      staged = index;
      delay_next_frame_to(frames[index].first_bit);
    }
    stream_bytes_ += ethernet::wire_bytes(frames[index].frame_template->length());
  }
  nic_.stage(frames.subspan(staged));
}

}  // namespace rocelab
