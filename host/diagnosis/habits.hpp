#pragma once

#include "diagnosis/incident.hpp"
#include "diagnosis/replay.hpp"

namespace rocelab {

/// What the bench's hosts were seen to do that is no trait, but that a trait of another device or
/// QP answers to: sending MigReq 0, and running out of receive buffers.
class Habits {
 public:
  explicit Habits(const Incident& incident);

  bool any_shortage() const;
  /// Makes twins that have these habits, whatever their traits.
  MakeTwins taught_to(MakeTwins make) const;

 private:
  /// Of each patient.
  std::vector<Tuning> tunings_;
};

}  // namespace rocelab
