#include "settings.hpp"

#include <bit>
#include <initializer_list>
#include <sstream>
#include <stdexcept>
#include <string>

namespace independent_nic {
namespace {

void require(bool condition, const std::string& key, const std::string& cure) {
  if (!condition) throw std::invalid_argument(key + " must be " + cure);
}

template <typename Number>
void require_range(const std::string& key, Number value, Number low, Number high) {
  if (value >= low && value <= high) return;
  std::ostringstream cure;
  cure << "from " << low << " to " << high;
  require(false, key, cure.str());
}

/// Each function overwrites a default with the bench's value, if the bench has one.
class Reader {
 public:
  explicit Reader(Parameters& parameters) : parameters_(&parameters) {}

  void flag(const char* key, bool& value) const { value = parameters_->flag(key, value); }
  void count(const char* key, std::int64_t& value, std::int64_t low,
             std::int64_t high = 1 << 20) const {
    value = parameters_->integer(key, value);
    require_range(key, value, low, high);
  }
  void number(const char* key, double& value, double low = 0, double high = 1) const {
    value = parameters_->number(key, value);
    require_range(key, value, low, high);
  }
  void time(const char* key, Time& value) const {
    value = static_cast<Time>(parameters_->picoseconds(key, static_cast<std::uint64_t>(value)));
  }
  void period(const char* key, Time& value) const {
    time(key, value);
    require(value > 0, key, "longer than 0ns");
  }
  void size(const char* key, std::int64_t& value) const {
    value = static_cast<std::int64_t>(parameters_->bytes(key, static_cast<std::uint64_t>(value)));
  }
  void rate(const char* key, double& value) const {
    value =
        static_cast<double>(parameters_->bits_per_second(key, static_cast<std::uint64_t>(value)));
  }
  /// The names are in the order of the enumerators.
  template <typename Enum>
  void choice(const char* key, Enum& value, std::initializer_list<const char*> names) const {
    const std::string text = parameters_->text(key, names.begin()[static_cast<int>(value)]);
    std::string cure = "one of:";
    int index = 0;
    for (const char* name : names) {
      if (text == name) {
        value = static_cast<Enum>(index);
        return;
      }
      cure.append(" ").append(name);
      ++index;
    }
    require(false, key, cure);
  }

 private:
  Parameters* parameters_;
};

bool is_power_of_two(std::int64_t value) {
  return std::has_single_bit(static_cast<std::uint64_t>(value));
}

void read(const Reader& in, PortSettings& s) {
  in.period("clock_period", s.clock_period);
  in.count("bus_bits", s.bus_bits, 64, 2048);
  require(is_power_of_two(s.bus_bits), "bus_bits", "a power of two");
  in.number("stall_chance", s.stall_chance);
  in.time("stall_time", s.stall_time);
  in.time("jitter", s.jitter);
  in.number("tail_chance", s.tail_chance);
  in.time("tail_scale", s.tail_scale);
  in.choice("pfc", s.pfc, {"design", "mac-signals", "mac-stalls"});
  in.flag("obeys_pause", s.obeys_pause);
  in.time("pause_reaction", s.pause_reaction);
  in.count("mtu", s.mtu, 0, 4096);
  require(s.mtu == 0 || (s.mtu >= 256 && is_power_of_two(s.mtu)), "mtu",
          "256, 512, 1024, 2048 or 4096, or 0 for all of them");
  in.flag("declines_other_mtus", s.declines_other_mtus);
  in.count("qps", s.qps, 1);
  in.flag("states_capabilities", s.states_capabilities);
  in.flag("migreq", s.migreq);
  in.flag("work_conserving", s.work_conserving);
  in.flag("numbers_qps_by_mac", s.numbers_qps_by_mac);
}

void read(const Reader& in, LimiterSettings& s) {
  in.choice("pacing", s.pacing, {"even", "token-bucket", "bursts"});
  in.size("burst", s.burst);
  in.rate("rate_quantum", s.rate_quantum);
  in.choice("rate_scope", s.rate_scope, {"qp", "destination", "port"});
  in.flag("restart_on_loss", s.restart_on_loss);
  in.time("restart_after_idle", s.restart_after_idle);
  in.number("restart_share", s.restart_share, 0.001);
  in.period("restart_time", s.restart_time);
}

void read(const Reader& in, CongestionSettings& s) {
  in.choice("congestion_control", s.congestion_control,
            {"dcqcn", "none", "timely", "swift", "dctcp", "e810", "pcc"});
  in.time("cnp_reaction", s.cnp_reaction);
  in.time("cnp_handler_gap", s.cnp_handler_gap);
  in.period("cut_period", s.cut_period);
  in.flag("defers_cnps", s.defers_cnps);
  in.choice("cut_grid", s.cut_grid, {"none", "first-cnp", "free"});
  in.number("cut_gain", s.cut_gain);
  in.number("least_share", s.least_share);
  in.rate("first_cnp_rate", s.first_cnp_rate);
  in.rate("min_rate", s.min_rate);
  require(s.min_rate > 0, "min_rate", "above 0bps");
  in.number("initial_alpha", s.initial_alpha);
  in.number("alpha_gain", s.alpha_gain, 1e-6);
  in.period("alpha_period", s.alpha_period);
  in.flag("alpha_rises_at_cut", s.alpha_rises_at_cut);
  in.flag("alpha_before_cut", s.alpha_before_cut);
  in.count("alpha_bits", s.alpha_bits, 0, 16);
  in.choice("clamp", s.clamp, {"always", "after-increase", "after-bytes"});
  in.period("increase_period", s.increase_period);
  in.flag("increase_runs_free", s.increase_runs_free);
  in.time("timer_tick", s.timer_tick);
  in.size("byte_counter", s.byte_counter);
  in.count("fast_steps", s.fast_steps, 0);
  in.count("additive_steps", s.additive_steps, 0);
  in.rate("additive_step", s.additive_step);
  in.rate("hyper_step", s.hyper_step);
  in.flag("hyper_grows", s.hyper_grows);
  in.flag("hyper_halves_periods", s.hyper_halves_periods);
  in.count("window", s.window, 1);
  in.number("window_step", s.window_step, 0.01, 1024);
  in.number("window_hyper_step", s.window_hyper_step, 0.01, 1024);
  in.period("delay_target", s.delay_target);
  in.period("delay_limit", s.delay_limit);
  in.number("delay_gain", s.delay_gain);
  in.period("gradient_rtt", s.gradient_rtt);
  in.number("gradient_weight", s.gradient_weight);
  in.time("flow_scaling", s.flow_scaling);
}

void read(const Reader& in, RequesterSettings& s) {
  in.choice("recovery", s.recovery, {"go-back-n", "go-back-0", "selective-repeat"});
  in.flag("selective_sends", s.selective_sends);
  in.time("nak_reaction", s.nak_reaction);
  in.flag("halts_on_nak", s.halts_on_nak);
  in.flag("notices_read_gaps", s.notices_read_gaps);
  in.time("read_gap_reaction", s.read_gap_reaction);
  in.count("ack_request_interval", s.ack_request_interval, 0);
  in.count("messages_in_flight", s.messages_in_flight, 1);
  in.count("packets_in_flight", s.packets_in_flight, 0);
  in.time("loss_stall", s.loss_stall);
  in.count("loss_stall_qps", s.loss_stall_qps, 1);
}

void read(const Reader& in, TimeoutSettings& s) {
  in.choice("timeout_rule", s.timeout_rule, {"fixed", "adaptive", "constant", "table", "irn"});
  in.time("timeout_floor", s.timeout_floor);
  in.number("timeout_scale", s.timeout_scale, 1, 4);
  in.number("timeout_backoff", s.timeout_backoff, 1, 4);
  in.period("timeout_base", s.timeout_base);
  in.period("timeout_late", s.timeout_late);
  in.count("timeout_repeats", s.timeout_repeats, 1);
  in.count("timeout_spread", s.timeout_spread, 0, 8);
  in.count("timeout_fall", s.timeout_fall, 0);
  in.time("timeout_total", s.timeout_total);
  in.time("timeout_tick", s.timeout_tick);
  in.flag("timeout_runs_free", s.timeout_runs_free);
  in.count("retry_limit", s.retry_limit, -1);
  in.flag("retries_for_ever", s.retries_for_ever);
}

void read(const Reader& in, ResponderSettings& s) {
  in.time("ack_delay", s.ack_delay);
  in.flag("acks_unasked", s.acks_unasked);
  in.count("ack_coalescing", s.ack_coalescing, 1);
  in.time("ack_timer", s.ack_timer);
  in.count("ack_dscp", s.ack_dscp, -1, 63);
  in.time("nak_delay", s.nak_delay);
  in.time("nak_repeat", s.nak_repeat);
  in.choice("out_of_order", s.out_of_order, {"drop", "keep", "accept"});
  in.count("reorder_window", s.reorder_window, 1);
  in.choice("duplicates", s.duplicates, {"always", "requested", "ignored"});
  in.flag("checks_icrc", s.checks_icrc);
  in.count("read_depth", s.read_depth, 1);
  in.flag("naks_excess_reads", s.naks_excess_reads);
}

void read(const Reader& in, CnpSettings& s) {
  in.flag("sends_cnps", s.sends_cnps);
  in.time("cnp_delay", s.cnp_delay);
  in.time("cnp_interval", s.cnp_interval);
  in.flag("defers_marks", s.defers_marks);
  in.flag("cnp_timer_runs_free", s.cnp_timer_runs_free);
  in.choice("cnp_scope", s.cnp_scope, {"qp", "source", "port"});
  in.count("cnp_dscp", s.cnp_dscp, -1, 63);
  in.flag("cnp_on_loss", s.cnp_on_loss);
}

void read(const Reader& in, PipelineSettings& s) {
  in.rate("drain_rate", s.drain_rate);
  in.size("receive_buffer", s.receive_buffer);
  require(s.receive_buffer >= 16384, "receive_buffer", "16KiB or more");
  in.flag("sends_pauses", s.sends_pauses);
  in.count("cache_entries", s.cache_entries, 0);
  in.size("page_size", s.page_size);
  require(is_power_of_two(s.page_size), "page_size", "a power of two");
  in.count("cache_ways", s.cache_ways, 0);
  require(s.cache_ways == 0 || s.cache_entries % s.cache_ways == 0, "cache_ways",
          "a divisor of cache_entries");
  in.choice("cache_eviction", s.cache_eviction, {"lru", "fifo", "random"});
  in.time("miss_time", s.miss_time);
  in.count("parallel_misses", s.parallel_misses, 1);
  in.time("rnr_stall", s.rnr_stall);
  in.time("migreq0_time", s.migreq0_time);
  in.count("migreq0_qps", s.migreq0_qps, 1);
}

void read(const Reader& in, SendErrataSettings& s) {
  in.count("cached_contexts", s.cached_contexts, 1);
  in.time("context_miss_time", s.context_miss_time);
  in.size("slow_size_min", s.slow_size_min);
  in.size("slow_size_max", s.slow_size_max);
  require(s.slow_size_min <= s.slow_size_max, "slow_size_max", "slow_size_min or more");
  in.time("slow_size_time", s.slow_size_time);
  in.time("read_request_time", s.read_request_time);
  in.count("slow_qp", s.slow_qp, 0);
  in.time("slow_qp_gap", s.slow_qp_gap);
  in.count("housekeeping_every", s.housekeeping_every, 0);
  in.time("housekeeping_time", s.housekeeping_time);
  in.count("bad_icrc_every", s.bad_icrc_every, 0);
  in.time("retransmission_gap", s.retransmission_gap);
  in.time("resume_delay", s.resume_delay);
  s.has_any = s != SendErrataSettings{};
}

void read(const Reader& in, ReceiveErrataSettings& s) {
  in.time("receive_wqe_time", s.receive_wqe_time);
  in.time("partial_line_time", s.partial_line_time);
  in.time("response_gap", s.response_gap);
  in.count("discard_every", s.discard_every, 0);
  in.count("phantom_mark_every", s.phantom_mark_every, 0);
  in.count("stray_pause_every", s.stray_pause_every, 0);
  in.time("stray_pause_time", s.stray_pause_time);
  in.time("nak_stall", s.nak_stall);
  in.flag("discards_marked", s.discards_marked);
  in.count("mark_echoes", s.mark_echoes, 0, 1024);
  in.period("mark_echo_gap", s.mark_echo_gap);
  s.has_any = s != ReceiveErrataSettings{};
}

}  // namespace

Settings read_settings(Parameters& parameters) {
  const Reader in(parameters);
  Settings settings;
  read(in, settings.port);
  read(in, settings.limiter);
  read(in, settings.congestion);
  read(in, settings.requester);
  read(in, settings.timeout);
  read(in, settings.responder);
  read(in, settings.cnp);
  read(in, settings.pipeline);
  read(in, settings.send_errata);
  read(in, settings.receive_errata);
  return settings;
}

}  // namespace independent_nic
