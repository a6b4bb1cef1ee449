#include "transport/send_gate.hpp"

#include <cmath>

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

bool is_same_pace(const Pace& one, const Pace& other) {
  if (one.index() != other.index()) return false;
  if (const auto* rate = std::get_if<Rate>(&one)) return *rate == std::get<Rate>(other);
  const auto* gap = std::get_if<Duration>(&one);
  return gap == nullptr || *gap == std::get<Duration>(other);
}

double bytes_per_picosecond(Rate rate) {
  return static_cast<double>(rate.bits_per_second) / 8 / std::pico::den;
}

}  // namespace

SendGate::SendGate(Port& port, TrainId train, const TrainShape& shape, const Pace& pace,
                   std::optional<Bytes> burst)
    : port_(port),
      train_(train),
      frame_time_(port.rate().time_of(shape.wire_bytes(/*position=*/0))),
      frame_bytes_(shape.wire_bytes(shape.packets_per_message() > 2 ? 1 : 0)),
      pace_(pace),
      given_(pace),
      timer_(port.clock(), [this] { apply(port_.clock().now()); }) {
  if (!burst) return;
  const std::size_t with_fcs = frame_bytes_ - ethernet::preamble - ethernet::gap;
  left_in_burst_ = burst_frames_ = std::max<std::int64_t>(
      static_cast<std::int64_t>((burst->count + with_fcs / 2) / with_fcs), 1);
}

std::optional<Rate> SendGate::burst_rate() const {
  const auto* rate = std::get_if<Rate>(&pace_);
  if (burst_frames_ == 1 || rate == nullptr || *rate >= port_.rate()) return {};
  return *rate;
}

void SendGate::pay_debt(Time time) {
  if (time <= debt_time_) return;
  const Duration elapsed = time - std::exchange(debt_time_, time);
  debt_ -= bytes_per_picosecond(burst_rate().value_or(port_.rate())) *
           static_cast<double>(elapsed.count());
  // A train makes up for a short wait behind other frames, but saves nothing up while it is idle.
  if (debt_ < -static_cast<double>(frame_bytes_)) debt_ = 0;
}

void SendGate::on_sent(const Record& record) {
  parked_ = !given_;
  last_sent_ = record.first_bit;
  last_bytes_ = ethernet::wire_bytes(record.length);
  if (!burst_rate()) return;
  pay_debt(record.first_bit);
  debt_ += static_cast<double>(last_bytes_);
  --left_in_burst_;
}

void SendGate::limit(const Pace& pace, std::optional<std::int64_t> room, Time at) {
  const bool was_bursting = burst_rate().has_value();
  if (was_bursting) pay_debt(port_.clock().now());
  pace_ = pace;
  room_ = room;
  if (const std::optional<Rate> rate = burst_rate(); rate && !was_bursting && last_sent_) {
    // The train has been at line rate. Its next frame ends a burst, so that the cut shows at once.
    left_in_burst_ = 1;
    const double share = bytes_per_picosecond(*rate) / bytes_per_picosecond(port_.rate());
    debt_ =
        static_cast<double>(burst_frames_ - 1) * static_cast<double>(frame_bytes_) * (1 - share);
    debt_time_ = port_.clock().now();
  }
  apply(at);
}

Time SendGate::next_due() const {
  if (const std::optional<Rate> rate = burst_rate())
    return debt_time_ + Duration(std::llround(debt_ / bytes_per_picosecond(*rate)));
  const Time last = last_sent_.value_or(Time());
  if (const auto* rate = std::get_if<Rate>(&pace_)) return last + rate->time_of(last_bytes_);
  const auto* gap = std::get_if<Duration>(&pace_);
  return gap != nullptr ? last + *gap : last;
}

bool SendGate::release(Time at) {
  timer_.clear();
  if (room_ && *room_ <= 0) return false;
  if (const Time due = next_due(); due > at) {
    const Duration lead = port_.earliest(/*commands=*/0) - port_.clock().now();
    timer_.set(due - lead);
    return false;
  }
  // The next frame leaves one new gap after the change, so date the change one frame back.
  port_.repace(train_, LineRate(), std::max(at - frame_time_, Time()));
  given_ = LineRate();
  parked_ = false;
  left_in_burst_ = burst_frames_;
  return true;
}

void SendGate::apply(Time at) {
  at = std::max(at, port_.earliest(/*commands=*/0));
  if (parked_ && !release(at)) return;
  const bool bursting = burst_rate().has_value();
  if ((room_ && *room_ <= 1) || (bursting && left_in_burst_ <= 1)) {
    if (std::exchange(given_, std::nullopt)) port_.repace(train_, Train::longest_gap, at);
    return;
  }
  const Pace wanted = bursting ? Pace(LineRate()) : pace_;
  if (given_ && is_same_pace(*given_, wanted)) return;
  given_ = wanted;
  port_.repace(train_, wanted, at);
}

}  // namespace rocelab
