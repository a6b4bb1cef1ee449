#include "sim/mac_model.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "wire/ethernet.hpp"

namespace rocelab::sim {
namespace {

// How many bytes the MAC accepts ahead of the wire.
constexpr std::size_t transmit_buffer_bytes = 256;

// A byte of a tkeep signal whose eight bytes of data are all kept.
constexpr std::byte all_kept{0xff};

void require(bool condition, const char* violation) {
  if (!condition) throw BrokenMacRule(violation);
}

/// Sets the lowest `count` bits of a tkeep signal, and clears the others.
void set_keep(std::span<std::byte> keep, std::size_t count) {
  std::ranges::fill(keep, std::byte{0});
  std::ranges::fill(keep.first(count / 8), all_kept);
  if (count % 8 != 0) keep[count / 8] = static_cast<std::byte>((1U << count % 8) - 1);
}

/// Returns how many bytes a tkeep signal keeps, or 0 if they do not run on from the lowest.
std::size_t kept_bytes(std::span<const std::byte> keep) {
  const auto partial = std::ranges::find_if(keep, [](std::byte bits) { return bits != all_kept; });
  const auto whole_bytes = static_cast<std::size_t>(partial - keep.begin());
  if (partial == keep.end()) return 8 * whole_bytes;
  const auto bits = static_cast<unsigned>(*partial);
  const bool is_contiguous =
      (bits & (bits + 1)) == 0 &&
      std::all_of(partial + 1, keep.end(), [](std::byte rest) { return rest == std::byte{0}; });
  return is_contiguous ? 8 * whole_bytes + static_cast<std::size_t>(std::countr_one(bits)) : 0;
}

}  // namespace

MacModel::MacModel(const MacPins& pins, Cable::End& end, const MacBus& bus, MacPfc* pfc)
    : pins_(pins), end_(end), bus_(bus), pfc_(pfc) {
  end.on_incoming([this](const std::shared_ptr<const WireFrame>& frame, Time first_bit) {
    incoming_.push_back({frame, first_bit});
    if (on_arrival) on_arrival();
  });
}

Cycle MacModel::next_work() const {
  // A pause frame of the MAC's own waits until the design's frame has ended.
  const Time pfc_event = pfc_ != nullptr && !outgoing_ ? pfc_->next_event() : end_of_time;
  return std::min(next_beat(),
                  pfc_event != end_of_time ? bus_.clock.first_from(pfc_event) : no_cycle);
}

Cycle MacModel::next_beat() const {
  if (incoming_.empty()) return no_cycle;
  // The MAC strips the FCS, so it knows that a beat is not the frame's last only when the next byte
  // and four more have arrived. `first_to_last_bit` adds those four.
  const auto& [frame, first_bit] = incoming_.front();
  // A MAC that handles PFC also waits for as many bytes as a pause frame has.
  const std::size_t bytes_needed =
      std::max(received_bytes_ + bus_.beat_bytes + 1, pfc_ != nullptr ? ethernet::shortest : 0);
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
  if (pfc_ != nullptr) pfc_->advance(bus_.clock.start_of(cycle));
  transmit(cycle);
  receive(cycle);
}

void MacModel::transmit(Cycle cycle) {
  const bool valid = pins_.tx_valid != 0;
  require(valid || !outgoing_, "a hole in a frame");
  pins_.tx_ready = 0;
  const bool pause_is_due = pfc_ != nullptr && pfc_->has_pause_to_send();
  if (!valid && !pause_is_due) return;

  const Time cycle_end = bus_.clock.start_of(cycle + 1);
  if (!outgoing_) {
    if (end_.free_at() >= cycle_end) return;
    outgoing_first_bit_ = std::max(bus_.clock.start_of(cycle), end_.free_at());
    if (pause_is_due) {
      end_.send(std::make_shared<WireFrame>(WireFrame{pfc_->take_pause()}), outgoing_first_bit_);
      return;
    }
    if (pfc_ != nullptr && pfc_->stalls_frames()) return;
    outgoing_ = std::make_shared<WireFrame>(WireFrame{.whole = false});
    outgoing_->bytes.reserve(previous_frame_bytes_);
    end_.send(outgoing_, outgoing_first_bit_);
  } else if (const std::size_t accepted_bytes = outgoing_->bytes.size();
             accepted_bytes > transmit_buffer_bytes &&
             outgoing_first_bit_ + end_.rate().time_of(accepted_bytes - transmit_buffer_bytes) >=
                 cycle_end) {
    return;
  }
  pins_.tx_ready = 1;

  const bool last = pins_.tx_last != 0;
  const auto size = kept_bytes(pins_.tx_keep);
  require(size > 0 && size <= bus_.beat_bytes && (last || size == bus_.beat_bytes),
          "a beat's bytes are not contiguous");
  Frame& bytes = outgoing_->bytes;
  const auto* const beat = static_cast<const std::uint8_t*>(pins_.tx_data);
  bytes.insert(bytes.end(), beat, beat + size);
  if (!last) return;
  require(bytes.size() >= ethernet::shortest, "a runt");
  outgoing_->whole = true;
  previous_frame_bytes_ = bytes.size();
  if (on_frame) on_frame(true, *outgoing_, outgoing_first_bit_);
  outgoing_.reset();
}

void MacModel::receive(Cycle cycle) {
  pins_.rx_valid = 0;
  if (next_beat() > cycle) return;

  const WireFrame& frame = *incoming_.front().frame;
  const bool is_consumed = pfc_ != nullptr && is_mac_control(frame.bytes);
  pins_.rx_valid = is_consumed ? 0 : 1;
  const std::size_t size = std::min(bus_.beat_bytes, frame.bytes.size() - received_bytes_);
  const bool last = frame.whole && received_bytes_ + size == frame.bytes.size();
  // Bytes past the end of a frame are undefined. Fill them, to expose a design that relies on them.
  std::memset(pins_.rx_data, 0xa5, bus_.beat_bytes);
  std::memcpy(pins_.rx_data, frame.bytes.data() + received_bytes_, size);
  set_keep(pins_.rx_keep, size);
  pins_.rx_last = last ? 1 : 0;
  pins_.rx_bad = last && frame.bad_fcs ? 1 : 0;
  received_bytes_ = last ? 0 : received_bytes_ + size;
  if (!last) return;
  if (is_consumed && !frame.bad_fcs) pfc_->receive(frame.bytes);
  if (on_frame) on_frame(false, frame, incoming_.front().first_bit);
  incoming_.pop_front();
}

}  // namespace rocelab::sim
