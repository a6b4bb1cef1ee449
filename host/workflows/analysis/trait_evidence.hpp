#pragma once

#include <map>

#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// Collects the trait values that can be inferred from one host's packets.
class TraitEvidence {
 public:
  /// Keeps the smallest sample, since propagation and queueing can only add to a host's own delay.
  void note_delay(Trait trait, const FrameTime& from, const FrameTime& to) {
    const std::optional<Duration> delay = to.since(from);
    const auto known = traits_.find(trait);
    if (delay && (known == traits_.end() || Value(*delay) < known->second.value))
      traits_[trait] = {{}, trait, *delay, true, {from.frame, to.frame}};
  }

  /// Keeps the first value seen for the trait.
  void note_value(Trait trait, const Value& value, const FrameTime& from, const FrameTime& to) {
    if (traits_.contains(trait)) return;
    InferredTrait& inferred = traits_[trait] = {{}, trait, value, false, {to.frame}};
    if (from) inferred.frames.insert(inferred.frames.begin(), from.frame);
  }

  /// Appends the traits to `into`. Upper bounds are widened by `resolution`, that of the
  /// timestamps.
  void report(const IpAddress& host, Duration resolution, std::vector<InferredTrait>& into) const {
    for (const auto& [trait, inferred] : traits_) {
      InferredTrait& added = into.emplace_back(inferred);
      added.host = host;
      if (added.at_most) added.value = std::get<Duration>(added.value) + resolution;
    }
  }

 private:
  std::map<Trait, InferredTrait> traits_;
};

}  // namespace rocelab::analysis
