#include "sim/cable.hpp"

#include <stdexcept>

#include "wire/ethernet.hpp"

namespace rocelab::sim {

Cable::Cable(World& world, Rate rate, Duration delay) : world_(world), rate_(rate), delay_(delay) {
  near().cable_ = far().cable_ = this;
  near().other_end_ = &far();
  far().other_end_ = &near();
}

Time Cable::End::free_at() const {
  return last_frame_
             ? last_frame_start_ + rate().time_of(ethernet::wire_bytes(last_frame_->bytes.size()))
             : Time();
}

void Cable::End::send(const std::shared_ptr<const WireFrame>& frame, Time first_bit) {
  if (first_bit < world().now() || first_bit < free_at()) {
    throw std::logic_error("a frame was started on a busy cable, or in the past");
  }
  last_frame_ = frame;
  last_frame_start_ = first_bit;
  if (first_bit >= silent_from_) return;
  if (watcher_) watcher_(frame, first_bit);
  if (other_end_->watcher_) other_end_->watcher_(frame, first_bit + cable_->delay_);
  if (other_end_->receiver_) other_end_->receiver_(frame, first_bit + cable_->delay_);
}

void relay(Cable::End& in, Cable::End& out) {
  in.on_incoming([&out](const std::shared_ptr<const WireFrame>& frame, Time first_bit) {
    out.send(frame, first_bit);
  });
}

Time CableLink::handover_time(const WireFrame& frame, Time first_bit) const {
  if (handover_ == Handover::once_whole && frame.whole) return first_bit;
  return first_bit + ethernet::first_to_last_bit(frame.bytes.size(), end_.rate());
}

CableLink::CableLink(Cable::End& end, Handover handover)
    : end_(end), handover_(handover), timer_(end.world(), [this] { deliver(); }) {
  end.on_incoming([this](const std::shared_ptr<const WireFrame>& frame, Time first_bit) {
    incoming_.emplace_back(frame, first_bit);
    if (!timer_.is_set()) timer_.set(handover_time(*frame, first_bit));
  });
}

void CableLink::transmit(Frame frame) {
  end_.send(std::make_shared<WireFrame>(WireFrame{std::move(frame)}), end_.world().now());
}

void CableLink::deliver() {
  while (!incoming_.empty()) {
    const auto [frame, first_bit] = incoming_.front();
    // If the MAC is still adding bytes, this is only a lower bound on the frame's end.
    const Time now = end_.world().now();
    if (const Time due = handover_time(*frame, first_bit); due > now) {
      timer_.set(due);
      return;
    }
    if (!frame->whole) throw std::logic_error("a MAC ran out of bytes in the middle of a frame");
    incoming_.pop_front();
    if (receiver_) receiver_({frame->bytes, first_bit, /*last_bit=*/now, frame->bad_fcs});
  }
}

}  // namespace rocelab::sim
