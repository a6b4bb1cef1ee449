#pragma once

#include "scenario/scenario.hpp"

namespace rocelab {

/// Every judgement of a scenario rests on this many runs, whose seeds are the same on both sides.
inline constexpr std::size_t paired_seeds = 5;

/// One figure by which a run can be ill.
class Gauge {
 public:
  /// A scenario's asserts and whether it completes; or, without asserts, its goodput, completion
  /// time, tail latency and fairness. `seen` says which way an assert with two bounds went wrong.
  static std::vector<Gauge> all_of(const Scenario& scenario, const RunResult& seen);

  /// For a capture, whose trouble the whole run's figures may hide: each flow's completion and
  /// longest latency, and the completion of each QP that an event names. They allow more than 10%,
  /// since flows gain and lose at each other's cost.
  static std::vector<Gauge> of_each_flow(const Scenario& scenario);
  /// Ill when it is more than doubled.
  static Gauge of_count(std::string_view metric);

  std::string name() const { return figure_.subject(); }
  std::optional<double> value_in(const RunResult& run) const { return figure_.judge(run).value; }
  std::string text_of(std::optional<double> value) const;
  const Assertion* assertion() const { return figure_.min || figure_.max ? &figure_ : nullptr; }

  /// The logarithm of how many times worse `run` is than `other`. Below zero it is better.
  double excess(const RunResult& run, const RunResult& other) const;
  /// An assert fails, or a figure is more than 10% worse than in `expected`.
  bool is_ill(const RunResult& run, const RunResult& expected) const;

 private:
  Gauge(Assertion figure, bool more_is_better, double allowed)
      : figure_(std::move(figure)), more_is_better_(more_is_better), allowed_(allowed) {}

  Assertion figure_;
  bool more_is_better_;
  double allowed_;
};

}  // namespace rocelab
