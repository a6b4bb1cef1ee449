#include "sim/cable.hpp"

#include <stdexcept>

#include "wire/ethernet.hpp"

namespace rocelab::sim {

Cable::Cable(World& world, Rate rate, Duration delay) : world_(world), rate_(rate), delay_(delay) {
  near().cable_ = far().cable_ = this;
  near().far_ = &far();
  far().far_ = &near();
}

Time Cable::End::free_at() const {
  return last_ ? last_first_bit_ + rate().time_of(ethernet::wire_bytes(last_->bytes.size()))
               : Time();
}

void Cable::End::send(const std::shared_ptr<const Transit>& transit, Time first_bit) {
  if (first_bit < world().now() || first_bit < free_at()) {
    throw std::logic_error("a frame was started on a busy cable, or in the past");
  }
  last_ = transit;
  last_first_bit_ = first_bit;
  if (first_bit >= silent_from_) return;
  if (watcher_) watcher_(transit, first_bit);
  if (far_->watcher_) far_->watcher_(transit, first_bit + cable_->delay_);
  if (far_->incoming_) far_->incoming_(transit, first_bit + cable_->delay_);
}

void relay(Cable::End& in, Cable::End& out) {
  in.on_incoming([&out](const std::shared_ptr<const Transit>& transit, Time first_bit) {
    out.send(transit, first_bit);
  });
}

Time CableLink::handover_of(const Transit& transit, Time first_bit) const {
  if (handover_ == Handover::first_bit) return first_bit;
  return first_bit + ethernet::first_to_last_bit(transit.bytes.size(), end_.rate());
}

CableLink::CableLink(Cable::End& end, Handover handover)
    : end_(end), handover_(handover), timer_(end.world(), [this] { deliver(); }) {
  end.on_incoming([this](const std::shared_ptr<const Transit>& transit, Time first_bit) {
    incoming_.emplace_back(transit, first_bit);
    if (!timer_.is_set()) timer_.set(handover_of(*transit, first_bit));
  });
}

void CableLink::transmit(Frame frame) {
  end_.send(std::make_shared<Transit>(Transit{std::move(frame)}), end_.world().now());
}

void CableLink::deliver() {
  while (!incoming_.empty()) {
    const auto [transit, first_bit] = incoming_.front();
    // For a frame that is still growing, this is only the earliest that it could end.
    const Time last_bit = handover_of(*transit, first_bit);
    if (last_bit > end_.world().now()) {
      timer_.set(last_bit);
      return;
    }
    if (!transit->whole) throw std::logic_error("a MAC ran out of bytes in the middle of a frame");
    incoming_.pop_front();
    if (receiver_) receiver_({transit->bytes, first_bit, last_bit, transit->bad_fcs});
  }
}

}  // namespace rocelab::sim
