#pragma once

#include <map>

#include "analysis/analysis.hpp"

namespace rocelab::analysis {

/// The traits that one host's packets give away.
class Clues {
 public:
  /// Keeps the least, since the way to the host and its queues only add to a delay.
  void delay(Trait trait, const Moment& from, const Moment& to) {
    const std::optional<Duration> delay = to.since(from);
    const auto known = found_.find(trait);
    if (delay && (known == found_.end() || Value(*delay) < known->second.value))
      found_[trait] = {{}, trait, *delay, true, {from.frame, to.frame}};
  }

  /// Keeps the first.
  void fact(Trait trait, const Value& value, const Moment& from, const Moment& to) {
    if (found_.contains(trait)) return;
    Revealed& revealed = found_[trait] = {{}, trait, value, false, {to.frame}};
    if (from) revealed.frames.insert(revealed.frames.begin(), from.frame);
  }

  /// `resolution` is that of the stamps.
  void report(const IpAddress& host, Duration resolution, std::vector<Revealed>& into) const {
    for (const auto& [trait, revealed] : found_) {
      Revealed& added = into.emplace_back(revealed);
      added.host = host;
      if (added.at_most) added.value = std::get<Duration>(added.value) + resolution;
    }
  }

 private:
  std::map<Trait, Revealed> found_;
};

}  // namespace rocelab::analysis
