#pragma once

#include <cstdint>

#include <rocelab/design.hpp>

#include "clock.hpp"

// The NIC's parameters, under the names that a bench gives them. README.md explains each one, and
// ../nic_parameters.py repeats the defaults of all but the errata. Rates are in bit/s and sizes in
// bytes.
namespace independent_nic {

using Qp = rocelab::design::Qp;
using Parameters = rocelab::design::ConfigurableDesign::Parameters;
using QpAttributes = rocelab::design::ConfigurableDesign::QpAttributes;
using PfcOwner = rocelab::design::ConfigurableDesign::Pfc;

/// Which QPs share a limiter: none, those with the same peer address, or all.
enum class Scope : std::uint8_t { qp, peer, port };
enum class Pacing : std::uint8_t { even, token_bucket, bursts };
enum class Algorithm : std::uint8_t { dcqcn, none, timely, swift, dctcp, e810, pcc };
enum class CutGrid : std::uint8_t { none, first_cnp, free };
enum class Clamp : std::uint8_t { always, after_increase, after_bytes };
enum class Recovery : std::uint8_t { go_back_n, go_back_0, selective_repeat };
enum class TimeoutRule : std::uint8_t { fixed, adaptive, constant, table, irn };
enum class OutOfOrder : std::uint8_t { drop, keep, accept };
enum class Duplicates : std::uint8_t { always, requested, ignored };
enum class Eviction : std::uint8_t { lru, fifo, random };

struct PortSettings {
  Time clock_period = 3200;
  std::int64_t bus_bits = 512;
  double stall_chance = 0;
  Time stall_time = 20 * nanosecond;
  Time jitter = 0;
  double tail_chance = 0;
  Time tail_scale = 500 * nanosecond;
  PfcOwner pfc = PfcOwner::design;
  bool obeys_pause = true;
  Time pause_reaction = microsecond;
  std::int64_t mtu = 0;
  bool declines_other_mtus = true;
  std::int64_t qps = 4096;
  bool states_capabilities = true;
  bool migreq = true;
  bool work_conserving = true;
  bool numbers_qps_by_mac = false;
};

struct LimiterSettings {
  Pacing pacing = Pacing::even;
  std::int64_t burst = 16384;
  double rate_quantum = 0;
  Scope rate_scope = Scope::qp;
  bool restart_on_loss = false;
  Time restart_after_idle = 0;
  double restart_share = 0.25;
  Time restart_time = millisecond;
};

struct CongestionSettings {
  Algorithm congestion_control = Algorithm::dcqcn;
  Time cnp_reaction = 3 * microsecond;
  Time cnp_handler_gap = 0;
  Time cut_period = 4 * microsecond;
  bool defers_cnps = true;
  CutGrid cut_grid = CutGrid::none;
  double cut_gain = 0.5;
  double least_share = 0.5;
  double first_cnp_rate = 0;
  double min_rate = 1e6;
  double initial_alpha = 1;
  double alpha_gain = 5.0 / 1024;
  Time alpha_period = microsecond;
  bool alpha_rises_at_cut = false;
  bool alpha_before_cut = false;
  std::int64_t alpha_bits = 0;
  Clamp clamp = Clamp::after_increase;
  Time increase_period = 300 * microsecond;
  bool increase_runs_free = false;
  Time timer_tick = 0;
  std::int64_t byte_counter = 0;
  std::int64_t fast_steps = 1;
  std::int64_t additive_steps = 1;
  double additive_step = 5e6;
  double hyper_step = 50e6;
  bool hyper_grows = false;
  bool hyper_halves_periods = false;
  std::int64_t window = 256;
  double window_step = 1;
  double window_hyper_step = 5;
  Time delay_target = 50 * microsecond;
  Time delay_limit = 500 * microsecond;
  double delay_gain = 0.8;
  Time gradient_rtt = 20 * microsecond;
  double gradient_weight = 0.875;
  Time flow_scaling = 0;

  bool limits_window() const {
    return congestion_control == Algorithm::swift || congestion_control == Algorithm::dctcp ||
           congestion_control == Algorithm::e810;
  }
};

struct RequesterSettings {
  Recovery recovery = Recovery::go_back_n;
  bool selective_sends = true;
  Time nak_reaction = 3 * microsecond;
  bool halts_on_nak = false;
  bool notices_read_gaps = true;
  Time read_gap_reaction = 3 * microsecond;
  std::int64_t ack_request_interval = 256;
  std::int64_t messages_in_flight = 128;
  std::int64_t packets_in_flight = 0;
  Time loss_stall = 0;
  std::int64_t loss_stall_qps = 12;
};

struct TimeoutSettings {
  TimeoutRule timeout_rule = TimeoutRule::fixed;
  Time timeout_floor = 0;
  double timeout_scale = 1;
  double timeout_backoff = 1;
  Time timeout_base = 4 * millisecond;
  Time timeout_late = 64 * millisecond;
  std::int64_t timeout_repeats = 1;
  std::int64_t timeout_spread = 0;
  std::int64_t timeout_fall = 0;
  Time timeout_total = 0;
  Time timeout_tick = 0;
  bool timeout_runs_free = false;
  std::int64_t retry_limit = -1;
  bool retries_for_ever = false;
};

struct ResponderSettings {
  Time ack_delay = microsecond;
  bool acks_unasked = false;
  std::int64_t ack_coalescing = 1;
  Time ack_timer = 4 * microsecond;
  std::int64_t ack_dscp = -1;
  Time nak_delay = 2 * microsecond;
  Time nak_repeat = 0;
  OutOfOrder out_of_order = OutOfOrder::drop;
  std::int64_t reorder_window = 64;
  Duplicates duplicates = Duplicates::always;
  bool checks_icrc = true;
  std::int64_t read_depth = 16;
  bool naks_excess_reads = true;
};

struct CnpSettings {
  bool sends_cnps = true;
  Time cnp_delay = 2 * microsecond;
  Time cnp_interval = 4 * microsecond;
  bool defers_marks = false;
  bool cnp_timer_runs_free = false;
  Scope cnp_scope = Scope::qp;
  std::int64_t cnp_dscp = 48;
  bool cnp_on_loss = false;
};

struct PipelineSettings {
  double drain_rate = 0;
  std::int64_t receive_buffer = 524288;
  bool sends_pauses = true;
  std::int64_t cache_entries = 0;
  std::int64_t page_size = 4096;
  std::int64_t cache_ways = 0;
  Eviction cache_eviction = Eviction::lru;
  Time miss_time = microsecond;
  std::int64_t parallel_misses = 1;
  Time rnr_stall = 0;
  Time migreq0_time = 0;
  std::int64_t migreq0_qps = 1;
};

struct SendErrataSettings {
  std::int64_t cached_contexts = 16;
  Time context_miss_time = 0;
  std::int64_t slow_size_min = 0;
  std::int64_t slow_size_max = 0;
  Time slow_size_time = 0;
  Time read_request_time = 0;
  std::int64_t slow_qp = 1;
  Time slow_qp_gap = 0;
  std::int64_t housekeeping_every = 0;
  Time housekeeping_time = 0;
  std::int64_t bad_icrc_every = 0;
  Time retransmission_gap = 0;
  Time resume_delay = 0;
  /// Not a parameter: whether any of the others differs from its default.
  bool has_any = false;

  bool operator==(const SendErrataSettings&) const = default;
};

struct ReceiveErrataSettings {
  Time receive_wqe_time = 0;
  Time partial_line_time = 0;
  Time response_gap = 0;
  std::int64_t discard_every = 0;
  std::int64_t phantom_mark_every = 0;
  std::int64_t stray_pause_every = 0;
  Time stray_pause_time = 0;
  Time nak_stall = 0;
  bool discards_marked = false;
  std::int64_t mark_echoes = 0;
  Time mark_echo_gap = 10 * microsecond;
  /// Not a parameter: whether any of the others differs from its default.
  bool has_any = false;

  bool operator==(const ReceiveErrataSettings&) const = default;
};

/// Whether a bug that strikes at every `interval`th packet does so now. An interval of 0 is off.
inline bool is_multiple(std::int64_t count, std::int64_t interval) {
  return interval != 0 && count % interval == 0;
}

struct Settings {
  PortSettings port;
  LimiterSettings limiter;
  CongestionSettings congestion;
  RequesterSettings requester;
  TimeoutSettings timeout;
  ResponderSettings responder;
  CnpSettings cnp;
  PipelineSettings pipeline;
  SendErrataSettings send_errata;
  ReceiveErrataSettings receive_errata;
};

/// Throws std::invalid_argument for a value that the NIC cannot have.
Settings read_settings(Parameters& parameters);

}  // namespace independent_nic
