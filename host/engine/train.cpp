#include "engine/train.hpp"

#include "common/error.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

FineTime gap_of(const Pace& pace, std::size_t wire_bytes, Rate line_rate) {
  if (const auto* gap = std::get_if<Duration>(&pace)) return to_fine(*gap);
  const auto* rate = std::get_if<Rate>(&pace);
  return fine_time_of(wire_bytes, rate != nullptr ? *rate : line_rate);
}

}  // namespace

FineTime checked_gap(const Pace& pace, std::size_t wire_bytes, Rate line_rate) {
  const FineTime gap = gap_of(pace, wire_bytes, line_rate);
  if (gap < fine_time_of(wire_bytes, line_rate)) {
    throw InputError("is faster than the link: its longest frame takes {} at {}; slow it down",
                     to_text(line_rate.time_of(wire_bytes)), to_text(line_rate));
  }
  if (gap > to_fine(Train::longest_gap)) {
    throw InputError("leaves more than {} between frames, which is the limit; speed it up",
                     to_text(Train::longest_gap));
  }
  return gap;
}

TrainShape::TrainShape(const Train& train, const Connection& connection, Rate line_rate)
    : verb_(train.verb),
      service_(connection.service),
      message_size_(train.message_size),
      pace_(train.pace),
      line_rate_(line_rate),
      mtu_(connection.mtu),
      ip_version_(connection.route.source.version()),
      has_vlan_(connection.route.vlan.has_value()),
      packets_per_message_(
          has_payload() || verb_ == Verb::read ? packets_in(train.message_size, mtu_) : 1),
      packets_(train.messages * packets_per_message_),
      window_(train.window) {
  if (train.depth) {
    // The window must reach the first packet of the last message that the depth allows.
    const std::uint64_t before_last = std::uint64_t{*train.depth - 1} * packets_per_message_;
    window_ =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(before_last + 1, Train::widest_window));
  }
}

Packet TrainShape::packet(const Train& train, std::uint32_t position) const {
  Packet packet{.opcode = opcode(position), .payload_bytes = payload_bytes(position)};
  const OpcodeInfo& headers = info(packet.opcode);
  const std::uint64_t offset = std::uint64_t{position} * mtu_;
  if (headers.reth) {
    packet.reth = {train.address + offset, train.rkey,
                   static_cast<std::uint32_t>(message_size_.count - offset)};
  }
  if (headers.atomic) packet.atomic = {train.address, train.rkey, train.swap_or_add, train.compare};
  if (headers.immediate) packet.immediate = train.immediate;
  if (headers.deth) packet.deth = {train.qkey, number_of(train.connection)};
  if (headers.aeth) packet.aeth = train.aeth;
  if (headers.original) packet.original = train.original;
  return packet;
}

Opcode TrainShape::opcode(std::uint32_t position) const {
  return opcode_of(verb_, position == 0, position + 1 == packets_per_message_, service_);
}

std::uint16_t TrainShape::payload_bytes(std::uint32_t position) const {
  if (!has_payload()) return 0;
  const std::uint64_t bytes_left = message_size_.count - std::uint64_t{position} * mtu_;
  return static_cast<std::uint16_t>(std::min<std::uint64_t>(bytes_left, mtu_));
}

std::size_t TrainShape::wire_bytes(std::uint32_t position) const {
  return ethernet::wire_bytes(
      frame_length(ip_version_, has_vlan_, opcode(position), payload_bytes(position)));
}

FineTime TrainShape::gap_after(std::uint32_t position) const {
  return gap_of(pace_, wire_bytes(position), line_rate_);
}

Rate TrainShape::mean_rate() const {
  if (const auto* rate = std::get_if<Rate>(&pace_)) return *rate;
  const auto* gap = std::get_if<Duration>(&pace_);
  if (gap == nullptr) return line_rate_;
  // With a fixed gap, the rate is the mean frame size over the gap. A message has a first frame,
  // `last - 1` middle frames of one size, and a last frame.
  const std::uint32_t last = packets_per_message_ - 1;
  std::uint64_t bytes = wire_bytes(/*position=*/0);
  if (last > 0) bytes += wire_bytes(/*position=*/1) * (last - 1) + wire_bytes(last);
  return {Rate::of({bytes}, *gap).bits_per_second / packets_per_message_};
}

void TrainShape::check_pace() const {
  // A message's first frame is its longest.
  checked_gap(pace_, wire_bytes(/*position=*/0), line_rate_);
}

}  // namespace rocelab
