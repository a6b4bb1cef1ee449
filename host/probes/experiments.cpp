#include "probes/experiments.hpp"

#include <algorithm>

namespace rocelab {

const std::vector<Experiment>& experiments() {
  using enum Trait;
  static const std::vector<Experiment> all{
      {{sender_recovery, sender_nak_reaction},
       measure_loss_recovery,
       "The sender sends small WRITEs one at a time, and the tester NAKs each."},
      {{sender_read_gap_reaction},
       measure_read_gap_reaction,
       "The tester serves small READs two at a time, and drops some responses."},
      {{sender_ack_timeout, sender_timeout_backoff, sender_retry_count},
       measure_timeouts,
       "The sender sends one packet on each of 12 QPs, which time out and fail."},
      {{sender_messages_in_flight},
       measure_messages_in_flight,
       "The sender sends small WRITEs, which the tester does not acknowledge at first."},
      {{sender_cnp_reaction, sender_first_cut, sender_cut_period, sender_increase_period,
        sender_additive_step, sender_min_rate, sender_rate_scope},
       measure_rate_control,
       "The sender streams at its line rate, and the tester sends it CNPs."},
      {{sender_work_conserving},
       measure_work_conserving,
       "The sender streams at its line rate on DSCP 26 and 10, and the tester sends it CNPs."},
      {{sender_loss_stall},
       measure_loss_stall,
       "The tester serves READs on 13 QPs, and drops a response on 12 of them."},
      {{sender_pfc_reaction},
       measure_pfc_reaction,
       "The sender streams at its line rate, and the tester pauses all its priorities."},

      {{switch_latency},
       measure_switch_latency,
       "The tester sends single frames through the switch."},
      {{switch_lossless_dscp},
       measure_lossless_classes,
       "The tester pauses all priorities, and sends single frames of every DSCP."},
      {{switch_ecn_kmin, switch_ecn_kmax, switch_ecn_pmax, switch_ecn_point},
       measure_marking,
       "The tester fills a queue until it drops, by pause frames if it may, or else by overload."},
      {{switch_pfc_xoff, switch_pfc_xon, switch_pfc_headroom},
       measure_pause_thresholds,
       "The tester fills a queue until it drops, and ignores the switch's pause frames."},
      {{switch_pfc_watchdog},
       measure_watchdog,
       "The tester pauses all priorities for up to a second, until the watchdog trips."},

      {{receiver_ack_delay, receiver_acks_duplicates, receiver_checks_icrc},
       measure_acks,
       "The tester sends single WRITEs, some of them duplicates or with a bad ICRC."},
      {{receiver_nak_delay, receiver_cnp_on_loss},
       measure_naks,
       "The tester sends single WRITEs that skip a PSN."},
      {{receiver_cnp_delay, receiver_cnp_interval, receiver_cnp_scope, receiver_cnp_dscp},
       measure_cnps,
       "The tester sends short bursts of small WRITEs with ECN marks."},
      {{receiver_drain_rate},
       measure_drain_rate,
       "The tester sends bursts of up to 32 MiB at its top rate, which can make the receiver "
       "pause."},
      {{receiver_address_cache},
       measure_address_cache,
       "The tester sends bursts of small WRITEs over 256 MiB, which can make the receiver pause."},
      {{receiver_rnr_stalls_port},
       measure_rnr_stall,
       "The tester sends SENDs that draw RNR NAKs, which can stall the receiver's port."},
      {{receiver_migreq0_slow_path},
       measure_migreq0,
       "The tester sends bursts of small WRITEs with MigReq 0, which can make the receiver drop."},
  };
  return all;
}

std::vector<Experiment> experiments_for(const std::vector<Trait>& traits) {
  std::vector<Experiment> chosen;
  std::ranges::copy_if(
      experiments(), std::back_inserter(chosen), [&](const Experiment& experiment) {
        return std::ranges::find_first_of(experiment.traits, traits) != experiment.traits.end();
      });
  return chosen;
}

}  // namespace rocelab
