#pragma once

#include <set>

#include "traits/trait.hpp"

namespace rocelab {

enum class Algorithm : std::uint8_t { dcqcn, dcqcn_paper, none, aimd };

/// What DCQCN needs besides the sender's traits. The defaults are those of NVIDIA's NICs, but for a
/// byte counter and a least cut, which are off.
struct DcqcnTuning {
  /// The weight of each new sample in alpha.
  double gain = 5.0 / 1024;
  Duration alpha_period = 1us;
  double initial_alpha = 1;
  /// The share of the rate that a cut takes at an alpha of 1, if `first_cut` is not to decide it.
  std::optional<double> cut_depth;
  double least_share_left = 0;
  std::optional<Rate> rate_on_first_cnp;
  std::optional<Bytes> increase_bytes;
  std::uint32_t fast_steps = 1;
  Rate hyper_step{50'000'000};
  bool clamp_target = false;
};

/// The settings of a role that are no traits.
struct Tuning {
  Algorithm algorithm = Algorithm::dcqcn;
  DcqcnTuning dcqcn;
  /// After a NAK it resends the named packet alone.
  bool selective_repeat = false;
  bool sends_migreq0 = false;
  /// RNR NAKs in a row that a QP survives. Empty is unlimited.
  std::optional<std::uint32_t> rnr_retries;
  /// Of a responder's QP: how many, and how long each takes to be posted again. Empty is unlimited.
  std::optional<std::uint32_t> receive_buffers;
  Duration receive_repost = 100us;
  /// perftest's: 640 us.
  std::uint8_t rnr_timer_code = 12;
};

/// What a role is told to be: a value for every trait, and its tuning. It starts as the reference.
class Personality {
 public:
  Personality();

  const Value& operator[](Trait trait) const { return values_[static_cast<std::size_t>(trait)]; }
  void set(Trait trait, const Value& value);
  /// Whether it has been set, and is not merely the reference.
  bool states(Trait trait) const { return stated_.contains(trait); }

  /// Empty for `never` and `unlimited`.
  template <typename Kind>
  std::optional<Kind> get(Trait trait) const {
    const Kind* value = std::get_if<Kind>(&(*this)[trait]);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }
  /// For a trait that cannot be `never`.
  template <typename Kind>
  Kind at(Trait trait) const {
    return std::get<Kind>((*this)[trait]);
  }

  /// A reaction that the host times, where it takes `round_trip` to react at all. The reference
  /// gives way to that; a stated value that is too quick throws RunError.
  std::optional<Duration> host_reaction(Trait trait, Duration round_trip) const;

  /// One of a switch's depths. Those that are not stated scale down with a smaller `pfc_xoff`.
  std::optional<Bytes> depth(Trait trait) const;

  Tuning tuning;

 private:
  std::vector<Value> values_;
  std::set<Trait> stated_;
};

}  // namespace rocelab
