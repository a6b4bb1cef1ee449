#include "diagnosis/explanation.hpp"

namespace rocelab {

std::string_view vendor_setting(Trait trait) {
  using enum Trait;
  switch (trait) {
    case sender_ack_timeout:
    case sender_timeout_backoff:
    case sender_retry_count:
      return "the QP's timeout and retry count; on NVIDIA's NICs, also adaptive retransmission";
    case sender_cnp_reaction:
    case sender_cut_period: return "NVIDIA's rate_reduce_monitor_period";
    case sender_first_cut:
      return "NVIDIA's rpg_gd, initial_alpha_value, rpg_min_dec_fac and rate_to_set_on_first_cnp";
    case sender_increase_period: return "NVIDIA's rpg_time_reset";
    case sender_additive_step: return "NVIDIA's rpg_ai_rate";
    case sender_min_rate: return "NVIDIA's rpg_min_rate";
    case sender_work_conserving: return "the host's ETS configuration";
    case switch_ecn_kmin: return "the minimum threshold of the queue's WRED or ECN profile";
    case switch_ecn_kmax: return "the maximum threshold of the queue's WRED or ECN profile";
    case switch_ecn_pmax: return "the marking probability of the queue's WRED or ECN profile";
    case switch_pfc_xoff:
    case switch_pfc_xon: return "the share of the buffer that the lossless priority group has";
    case switch_pfc_headroom: return "the lossless priority group's headroom";
    case switch_pfc_watchdog: return "the PFC watchdog's detection time";
    case switch_lossless_dscp:
      return "the map from DSCP to priority, and the priorities that have PFC";
    case receiver_cnp_interval: return "NVIDIA's min_time_between_cnps";
    case receiver_cnp_scope: return "NVIDIA's ROCE_CC_CNP_MODERATION";
    case receiver_cnp_dscp: return "NVIDIA's cnp_dscp";
    case receiver_cnp_on_loss: return "NVIDIA's slow restart";
    case receiver_address_cache: return "the size of the pages that memory is registered in";
    default: return {};
  }
}

}  // namespace rocelab
