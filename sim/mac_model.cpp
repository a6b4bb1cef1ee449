#include "sim/mac_model.hpp"

#include <bit>
#include <cstring>

#include "wire/ethernet.hpp"

namespace rocelab::sim {
namespace {

// How many bytes the MAC accepts ahead of the wire.
constexpr std::size_t transmit_buffer_bytes = 256;

void require(bool condition, const char* violation) {
  if (!condition) throw BrokenMacRule(violation);
}

}  // namespace

MacModel::MacModel(const MacPins& pins, Cable::End& end, const MacBus& bus)
    : pins_(pins), end_(end), bus_(bus) {
  end.on_incoming([this](const std::shared_ptr<const WireFrame>& frame, Time first_bit) {
    incoming_.push_back({frame, first_bit});
    if (on_arrival) on_arrival();
  });
}

Cycle MacModel::next_work() const {
  if (incoming_.empty()) return no_cycle;
  // The MAC strips the FCS, so it knows that a beat is not the frame's last only when the next byte
  // and four more have arrived. `first_to_last_bit` adds those four.
  const auto& [frame, first_bit] = incoming_.front();
  const std::size_t bytes_needed = received_bytes_ + bus_.beat_bytes + 1;
  if (!frame->whole || frame->bytes.size() >= bytes_needed) {
    return bus_.clock.first_from(first_bit +
                                 ethernet::first_to_last_bit(bytes_needed, end_.rate()));
  }
  // The last beat comes one cycle after the first clock edge that follows the frame's end.
  return bus_.clock.first_from(first_bit +
                               ethernet::first_to_last_bit(frame->bytes.size(), end_.rate())) +
         1;
}

void MacModel::drive(Cycle cycle) {
  transmit(cycle);
  receive(cycle);
}

void MacModel::transmit(Cycle cycle) {
  const bool valid = pins_.tx_valid != 0;
  require(valid || !outgoing_, "a hole in a frame");
  pins_.tx_ready = 0;
  if (!valid) return;

  const Time cycle_end = bus_.clock.start_of(cycle + 1);
  if (!outgoing_) {
    if (end_.free_at() >= cycle_end) return;
    outgoing_first_bit_ = std::max(bus_.clock.start_of(cycle), end_.free_at());
    outgoing_ = std::make_shared<WireFrame>(WireFrame{.whole = false});
    end_.send(outgoing_, outgoing_first_bit_);
  } else if (const std::size_t accepted_bytes = outgoing_->bytes.size();
             accepted_bytes > transmit_buffer_bytes &&
             outgoing_first_bit_ + end_.rate().time_of(accepted_bytes - transmit_buffer_bytes) >=
                 cycle_end) {
    return;
  }
  pins_.tx_ready = 1;

  const std::uint64_t keep = pins_.tx_keep;
  const bool last = pins_.tx_last != 0;
  const auto size = static_cast<std::size_t>(std::countr_one(keep));
  require(size > 0 && size <= bus_.beat_bytes &&
              size == static_cast<std::size_t>(std::popcount(keep)) &&
              (last || size == bus_.beat_bytes),
          "a beat's bytes are not contiguous");
  Frame& bytes = outgoing_->bytes;
  bytes.resize(bytes.size() + size);
  std::memcpy(&bytes[bytes.size() - size], pins_.tx_data, size);
  if (!last) return;
  require(bytes.size() >= ethernet::shortest, "a runt");
  outgoing_->whole = true;
  if (on_frame) on_frame(true, *outgoing_, outgoing_first_bit_);
  outgoing_.reset();
}

void MacModel::receive(Cycle cycle) {
  const bool due = next_work() <= cycle;
  pins_.rx_valid = due ? 1 : 0;
  if (!due) return;

  const WireFrame& frame = *incoming_.front().frame;
  const std::size_t size = std::min(bus_.beat_bytes, frame.bytes.size() - received_bytes_);
  const bool last = frame.whole && received_bytes_ + size == frame.bytes.size();
  // Bytes past the end of a frame are undefined. Fill them, to expose a design that relies on them.
  std::memset(pins_.rx_data, 0xa5, bus_.beat_bytes);
  std::memcpy(pins_.rx_data, frame.bytes.data() + received_bytes_, size);
  pins_.rx_keep = size == 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << size) - 1;
  pins_.rx_last = last ? 1 : 0;
  pins_.rx_bad = last && frame.bad_fcs ? 1 : 0;
  received_bytes_ = last ? 0 : received_bytes_ + size;
  if (!last) return;
  if (on_frame) on_frame(false, frame, incoming_.front().first_bit);
  incoming_.pop_front();
}

}  // namespace rocelab::sim
