#include "mechanisms/congestion_signals/model/congestion_window.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab {

CongestionWindow::CongestionWindow(const Personality& sender, Rate line_rate)
    : kind_(ControllerKind::of(sender)),
      parameters_(sender.parameters<SignalParameters>()),
      line_rate_(line_rate),
      cut_depth_(1 - sender.at<Share>(trait::sender_first_cut).value),
      cut_period_(sender.at<Duration>(trait::sender_cut_period)),
      window_(parameters_.max_window) {}

void CongestionWindow::on_answer(Time time, const Packet& /*answer*/) {
  round_had_cnp_ = true;
  if (may_cut_ && (!last_cut_ || time >= *last_cut_ + cut_period_))
    cut(time, 1 - alpha_ * cut_depth_, /*floor=*/1);
}

void CongestionWindow::on_ack(Time time, const Ack& ack) {
  if (ack.sample && ack.sample->sent >= round_start_) end_round(time);
  peak_ = std::max(peak_, ack.in_flight);
  if (ack.sample && last_cut_ && ack.sample->sent >= *last_cut_) may_cut_ = true;

  if (kind_.delay && ack.sample && ack.sample->rtt > target_delay()) {
    if (!may_cut_) return;
    const double excess = 1 - target_delay() / std::chrono::duration<double>(ack.sample->rtt);
    constexpr double smallest_window = 0.01;
    cut(time, 1 - std::min(parameters_.delay_beta * excess, parameters_.delay_max_cut),
        smallest_window);
  } else if (may_cut_) {
    const double growth = static_cast<double>(ack.packets) / std::max(window_, 1.0);
    // However many packets one ACK covers, it stands for one round trip at most.
    window_ = std::min<double>(window_ + parameters_.window_step * std::min(growth, 1.0),
                               parameters_.max_window);
  }
}

void CongestionWindow::on_loss(Time time) {
  if (kind_.loss) cut(time, parameters_.loss_cut, /*floor=*/1);
}

/// The extra delay is linear in 1 / sqrt(window). It is all there at a window of 0.1 packets, and
/// gone at 100.
Duration CongestionWindow::target_delay() const {
  const double none = 1 / std::sqrt(100.0);
  const double all = 1 / std::sqrt(0.1);
  const double share = std::clamp((1 / std::sqrt(window_) - none) / (all - none), 0.0, 1.0);
  return parameters_.swift_target +
         std::chrono::round<Duration>(parameters_.swift_flow_scaling * share);
}

void CongestionWindow::end_round(Time time) {
  round_start_ = time;
  previous_peak_ = std::exchange(peak_, 0);
  // Alpha stays at 1 until the first cut, so that `first_cut` holds however late that comes.
  if (last_cut_) alpha_ += parameters_.dctcp_gain * ((round_had_cnp_ ? 1 : 0) - alpha_);
  round_had_cnp_ = false;
}

void CongestionWindow::cut(Time time, double factor, double floor) {
  const auto in_flight = static_cast<double>(std::max(peak_, previous_peak_));
  const double in_use = in_flight > 0 ? std::min(window_, in_flight) : window_;
  window_ = std::min(window_, std::max(in_use * factor, floor));
  last_cut_ = time;
  may_cut_ = false;
}

}  // namespace rocelab
