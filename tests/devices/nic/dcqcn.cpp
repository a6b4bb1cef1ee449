#include <algorithm>
#include <cmath>

#include "controller.hpp"

namespace independent_nic {
namespace {

/// DCQCN's estimate of congestion. Its timer is caught up only when the value is needed.
class Alpha {
 public:
  explicit Alpha(const CongestionSettings& settings)
      : settings_(&settings), value_(truncated(settings.initial_alpha)) {}

  double value() const { return value_; }
  void raise() { value_ = truncated((1 - settings_->alpha_gain) * value_ + settings_->alpha_gain); }

  /// The first CNP starts the timer, and does not count itself.
  void on_cnp(Time now) {
    const bool is_first = next_update_ == never;
    catch_up(now);
    if (is_first || settings_->alpha_rises_at_cut)
      next_update_ = now + settings_->alpha_period;
    else
      saw_cnp_ = true;
  }

  void catch_up(Time now) {
    if (now < next_update_) return;
    std::int64_t periods = (now - next_update_) / settings_->alpha_period + 1;
    next_update_ += periods * settings_->alpha_period;
    if (saw_cnp_) {
      raise();
      --periods;
      saw_cnp_ = false;
    }
    const double kept = 1 - settings_->alpha_gain;
    if (settings_->alpha_bits == 0) {
      value_ *= std::pow(kept, static_cast<double>(periods));
      return;
    }
    // Truncation takes at least one unit in each period, so this loop is short.
    for (; periods > 0 && value_ > 0; --periods) value_ = truncated(value_ * kept);
  }

 private:
  double truncated(double value) const {
    if (settings_->alpha_bits == 0) return value;
    const auto units = static_cast<double>(1 << settings_->alpha_bits);
    return std::floor(value * units) / units;
  }

  const CongestionSettings* settings_;
  double value_;
  Time next_update_ = never;
  bool saw_cnp_ = false;
};

class Dcqcn final : public Controller {
 public:
  Dcqcn(Context& context, double floor, double ceiling, double additive_step, double hyper_step)
      : Controller(floor, ceiling),
        settings_(&context.settings.congestion),
        ticks_(context.congestion_ticks),
        cuts_(context.random.grid(whole_ticks(settings_->cut_period, ticks_.period))),
        increases_(context.random.grid(whole_ticks(settings_->increase_period, ticks_.period))),
        alpha_(*settings_),
        additive_step_(additive_step),
        hyper_step_(hyper_step),
        target_(ceiling) {}

  void on_cnp(Time now) override {
    alpha_.on_cnp(now);
    if (cut_at_ != never) return;
    if (settings_->cut_grid == CutGrid::first_cnp && !has_cut_) cuts_.phase = now % cuts_.period;
    if (settings_->cut_grid != CutGrid::none)
      cut_at_ = cuts_.after(now);
    else if (now >= cut_allowed_at_)
      cut(now);
    else if (settings_->defers_cnps)
      cut_at_ = cut_allowed_at_;
  }

  void on_sent(Time /*now*/, double wire_bytes) override {
    if (settings_->byte_counter == 0 || increase_at_ == never) return;
    bytes_ += wire_bytes;
    if (bytes_ < static_cast<double>(settings_->byte_counter) / (is_hurried() ? 2 : 1)) return;
    bytes_ = 0;
    ++byte_events_;
    increase();
  }

  void shrink(Time now, double share) override {
    target_ = limit();
    set_limit(limit() * share);
    restart_increases(now);
  }

  Time next_timer() const override { return std::min(cut_at_, increase_at_); }

  void run_timer() override {
    if (cut_at_ <= increase_at_) {
      cut(cut_at_);
      return;
    }
    const Time now = increase_at_;
    ++timer_events_;
    increase();
    if (increase_at_ != never) increase_at_ = now + increases_.period / (is_hurried() ? 2 : 1);
  }

 private:
  bool is_hurried() const { return settings_->hyper_halves_periods && hyper_events_ > 0; }

  bool clamps_target() const {
    if (settings_->clamp == Clamp::always || byte_events_ > 0) return true;
    return settings_->clamp == Clamp::after_increase && timer_events_ > 0;
  }

  void cut(Time now) {
    if (!has_cut_ && settings_->first_cnp_rate > 0 && !settings_->limits_window()) {
      set_limit(settings_->first_cnp_rate);
      target_ = limit();
    }
    if (clamps_target()) target_ = limit();
    alpha_.catch_up(now);
    if (settings_->alpha_rises_at_cut && settings_->alpha_before_cut) alpha_.raise();
    set_limit(limit() * std::max(settings_->least_share, 1 - alpha_.value() * settings_->cut_gain));
    if (settings_->alpha_rises_at_cut && !settings_->alpha_before_cut) alpha_.raise();
    has_cut_ = true;
    cut_at_ = never;
    cut_allowed_at_ = ticks_.expiry(now, cuts_.period);
    restart_increases(now);
  }

  void restart_increases(Time now) {
    timer_events_ = byte_events_ = hyper_events_ = 0;
    bytes_ = 0;
    increase_at_ = settings_->increase_runs_free ? increases_.after(now)
                                                 : ticks_.expiry(now, increases_.period);
  }

  /// With `additive_steps` of 0 the stages are the paper's, which compares each count with F.
  /// Otherwise they follow one another by the sum of both counts, as in HPCC's simulator.
  double target_step() {
    const std::int64_t fast = settings_->fast_steps;
    const std::int64_t events = timer_events_ + byte_events_;
    const bool by_paper = settings_->additive_steps == 0;
    if ((by_paper ? std::max(timer_events_, byte_events_) : events) <= fast) return 0;
    const bool is_hyper = by_paper ? std::min(timer_events_, byte_events_) > fast
                                   : events > fast + settings_->additive_steps;
    if (!is_hyper) return additive_step_;
    ++hyper_events_;
    return hyper_step_ * (settings_->hyper_grows ? static_cast<double>(hyper_events_) : 1);
  }

  void increase() {
    target_ = std::min(ceiling(), target_ + target_step());
    set_limit((limit() + target_) / 2);
    // Halving the distance would never arrive, and the timer would run for ever.
    if (limit() < ceiling() * (1 - 1e-6)) return;
    set_limit(ceiling());
    increase_at_ = never;
  }

  const CongestionSettings* settings_;
  Grid ticks_;
  Grid cuts_;
  Grid increases_;
  Alpha alpha_;
  double additive_step_;
  double hyper_step_;
  double target_;
  bool has_cut_ = false;
  Time cut_at_ = never;
  Time cut_allowed_at_ = 0;
  Time increase_at_ = never;
  double bytes_ = 0;
  std::int64_t timer_events_ = 0;
  std::int64_t byte_events_ = 0;
  std::int64_t hyper_events_ = 0;
};

}  // namespace

std::unique_ptr<Controller> make_dcqcn(Context& context) {
  const CongestionSettings& s = context.settings.congestion;
  if (s.limits_window())
    return std::make_unique<Dcqcn>(context, 1, static_cast<double>(s.window), s.window_step,
                                   s.window_hyper_step);
  return std::make_unique<Dcqcn>(context, s.min_rate, context.link_rate, s.additive_step,
                                 s.hyper_step);
}

}  // namespace independent_nic
