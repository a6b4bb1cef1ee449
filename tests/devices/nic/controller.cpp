// The congestion control laws that act once a round trip.
#include "controller.hpp"

#include <algorithm>
#include <cmath>

namespace independent_nic {
namespace {

double ratio(Time a, Time b) { return static_cast<double>(a) / static_cast<double>(b); }

/// Follows the gradient of the RTT, between a low and a high threshold.
class Timely final : public Controller {
 public:
  Timely(const CongestionSettings& settings, double link_rate)
      : Controller(settings.min_rate, link_rate), settings_(&settings) {}

  void on_round_trip(Time rtt) override {
    const CongestionSettings& s = *settings_;
    const double change = last_rtt_ == 0 ? 0 : ratio(rtt - last_rtt_, s.gradient_rtt);
    gradient_ += s.gradient_weight * (change - gradient_);
    last_rtt_ = rtt;
    if (rtt > s.delay_limit)
      cut(1 - ratio(s.delay_limit, rtt));
    else if (rtt >= s.delay_target && gradient_ > 0)
      cut(gradient_);
    else
      set_limit(limit() + (++increases_ > steps_before_hyper ? s.hyper_step : s.additive_step));
  }

 private:
  static constexpr std::int64_t steps_before_hyper = 5;

  void cut(double excess) {
    set_limit(limit() * std::max(settings_->least_share, 1 - settings_->delay_gain * excess));
    increases_ = 0;
  }

  const CongestionSettings* settings_;
  Time last_rtt_ = 0;
  double gradient_ = 0;
  std::int64_t increases_ = 0;
};

/// Keeps the RTT at a target, which is higher for a small window.
class Swift final : public Controller {
 public:
  explicit Swift(const CongestionSettings& settings)
      : Controller(0.01, static_cast<double>(settings.window)), settings_(&settings) {}

  void on_round_trip(Time rtt) override {
    const CongestionSettings& s = *settings_;
    const double at_ceiling = 1 / std::sqrt(ceiling());
    const double smallness =
        (1 / std::sqrt(limit()) - at_ceiling) / (1 / std::sqrt(0.1) - at_ceiling);
    const Time target = s.delay_target + scaled(s.flow_scaling, std::min(smallness, 1.0));
    if (rtt < target)
      set_limit(limit() + s.window_step);
    else
      set_limit(limit() * std::max(s.least_share, 1 - s.delay_gain * ratio(rtt - target, rtt)));
  }

 private:
  const CongestionSettings* settings_;
};

/// DCTCP with CNPs for its echo. The first CNP of a round trip cuts the window, and alpha is the
/// share of recent round trips that had one.
class Dctcp final : public Controller {
 public:
  explicit Dctcp(const CongestionSettings& settings)
      : Controller(1, static_cast<double>(settings.window)),
        settings_(&settings),
        alpha_(settings.initial_alpha) {}

  void on_cnp(Time /*now*/) override {
    if (!saw_cnp_)
      set_limit(limit() * std::max(settings_->least_share, 1 - alpha_ * settings_->cut_gain));
    saw_cnp_ = has_cut_ = true;
  }

  void on_round_trip(Time /*rtt*/) override {
    if (has_cut_) alpha_ += settings_->alpha_gain * ((saw_cnp_ ? 1 : 0) - alpha_);
    if (!saw_cnp_) set_limit(limit() + settings_->window_step);
    saw_cnp_ = false;
  }

 private:
  const CongestionSettings* settings_;
  double alpha_;
  bool saw_cnp_ = false;
  bool has_cut_ = false;
};

/// The RTT sample of NVIDIA's programmable congestion control, with ACKs in place of its probes.
class Pcc final : public Controller {
 public:
  Pcc(const CongestionSettings& settings, double link_rate)
      : Controller(settings.min_rate, link_rate), settings_(&settings) {}

  void on_cnp(Time /*now*/) override { saw_cnp_ = true; }
  void on_nak() override { saw_nak_ = true; }

  void on_round_trip(Time rtt) override {
    least_rtt_ = std::min(least_rtt_, rtt);
    const bool is_very_late = rtt >= settings_->delay_limit;
    if (saw_nak_ && is_very_late)
      set_limit(limit() * 0.5);
    else if (saw_cnp_ || is_very_late)
      set_limit(limit() * 0.8);
    else if (rtt > least_rtt_ + settings_->delay_target)
      set_limit(limit() * 0.9);
    else
      set_limit(limit() + 0.05 * ceiling());
    saw_cnp_ = saw_nak_ = false;
  }

 private:
  const CongestionSettings* settings_;
  Time least_rtt_ = never;
  bool saw_cnp_ = false;
  bool saw_nak_ = false;
};

}  // namespace

std::unique_ptr<Controller> make_controller(Context& context) {
  const CongestionSettings& settings = context.settings.congestion;
  switch (settings.congestion_control) {
    case Algorithm::dcqcn:
    case Algorithm::e810: return make_dcqcn(context);
    case Algorithm::timely: return std::make_unique<Timely>(settings, context.link_rate);
    case Algorithm::swift: return std::make_unique<Swift>(settings);
    case Algorithm::dctcp: return std::make_unique<Dctcp>(settings);
    case Algorithm::pcc: return std::make_unique<Pcc>(settings, context.link_rate);
    case Algorithm::none: break;
  }
  return std::make_unique<Controller>(context.link_rate, context.link_rate);
}

}  // namespace independent_nic
