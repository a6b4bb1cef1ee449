#pragma once

#include <optional>

#include "common/units.hpp"

namespace rocelab {

/// The algorithm by which CNPs set a rate, and what DCQCN needs besides the sender's traits. The
/// defaults are those of NVIDIA's NICs, except that the byte counter and the limit on a cut are
/// off.
struct RateControlParameters {
  enum class Algorithm : std::uint8_t { dcqcn, dcqcn_paper, aimd };

  Algorithm algorithm = Algorithm::dcqcn;
  /// DCQCN's g: the weight of each new sample in alpha.
  double gain = 5.0 / 1024;
  /// The time between updates of alpha, DCQCN's estimate of congestion.
  Duration alpha_period = 1us;
  double initial_alpha = 1;
  /// The fraction of the rate that a cut removes when alpha is 1. It overrides `first_cut`.
  std::optional<double> cut_depth;
  /// No single cut leaves less than this fraction of the rate.
  double min_decrease_factor = 0;
  /// If set, a QP's first CNP sets its rate to this before it cuts it.
  std::optional<Rate> rate_on_first_cnp;
  /// The byte counter: the rate also increases each time that this many bytes have been sent.
  std::optional<Bytes> increase_bytes;
  /// The number of fast recovery steps before additive increase begins.
  std::uint32_t fast_recovery_steps = 1;
  /// How much a hyper increase raises the target rate.
  Rate hyper_step{50'000'000};
  /// Every cut resets the target rate, and not only the first cut after an increase.
  bool clamp_target = false;
};

}  // namespace rocelab
