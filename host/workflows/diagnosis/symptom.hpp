#pragma once

#include <functional>

#include "workflows/scenario/scenario.hpp"

namespace rocelab {

/// Each judgement of a scenario uses this many runs. The two sides of a comparison use the same
/// seeds.
inline constexpr std::size_t seeds_per_comparison = 5;

class SymptomMetric;
using MetricList = std::vector<SymptomMetric>;

/// A metric of a run, with the rule for when its value is a symptom. That is either when it
/// violates fixed bounds, or when it is worse than on the expected devices by more than an allowed
/// factor.
class SymptomMetric {
 public:
  static constexpr const char* lossless_drops = "lossless_drops";

  /// On how many seeds a metric must be bad to count as a symptom.
  enum class Quorum : std::uint8_t {
    most_seeds,
    /// On most seeds, and compared with every seed of the expected devices. Flows gain at each
    /// other's expense from seed to seed, so one flow's metric must lie outside that spread.
    most_seeds_beyond_spread,
    any_seed,
  };

  /// The scenario's assertions, and whether it completes. Without assertions: its goodput,
  /// completion time, tail latency and fairness. `bench_run` shows which bound of a two-sided
  /// assertion was violated.
  static MetricList all_of(const Scenario& scenario, const RunResult& bench_run);
  /// Each flow's goodput, completion time, tail latency and fairness, and the goodput of its
  /// slowest QP.
  static MetricList of_each_flow(const Scenario& scenario);
  /// For a scenario derived from a capture, where run-wide metrics could hide the problem: each
  /// flow's completion time and maximum latency, and the completion time of each QP that an event
  /// names. The thresholds are wider than the usual 10%, since the scenario only approximates the
  /// capture.
  static MetricList of_captured_flows(const Scenario& scenario);
  /// The run's goodput, which is a symptom when it falls by more than half.
  static SymptomMetric of_halved_goodput();
  /// A counter that is a symptom when it more than doubles.
  static SymptomMetric of_count(std::string_view metric);
  /// Retransmissions, drops and pauses, which harm other users of the network. Each is a symptom if
  /// the expected devices have none, or if it doubles and also grows by a tenth of the packet
  /// count.
  static MetricList of_waste();
  /// The number of QPs that failed or ran out of time. Any is a symptom, on any seed.
  static SymptomMetric of_failed_qps(const Scenario& scenario);
  /// The frames dropped in a lossless class. Any is a symptom, on any seed. If the switch has no
  /// counters, the sequence NAKs of `lossless_flows` are counted instead.
  static SymptomMetric of_lossless_drops(std::vector<std::size_t> lossless_flows);

  /// The same metric, counted as a symptom even if only one seed shows it.
  SymptomMetric on_any_seed() const;

  const std::string& name() const { return name_; }
  Quorum quorum() const { return quorum_; }
  /// Whether a single seed is enough to make this a symptom.
  bool is_rare() const { return quorum_ == Quorum::any_seed; }
  bool is_completion_time() const { return bounds_.metric_name() == "completion"; }
  /// Whether the metric is about particular flows or QPs, or compares them.
  bool needs_every_qp() const {
    return !traffic().empty() || unit() == Assertion::Unit::share ||
           name_.starts_with("goodput of");
  }
  Assertion::Unit unit() const { return bounds_.unit(); }
  std::string traffic() const { return bounds_.traffic(); }
  std::optional<double> value_in(const RunResult& run) const;
  std::string text_of(std::optional<double> value) const;
  /// The metric's fixed bounds. Null if it is judged against the expected devices instead.
  const Assertion* assertion() const { return bounds_.min || bounds_.max ? &bounds_ : nullptr; }

  /// The natural logarithm of the factor by which `run` is worse than `other`. Negative if it is
  /// better.
  double excess(const RunResult& run, const RunResult& other) const;
  /// Scales an excess so that those of different metrics can be compared. From 1 on, it is more
  /// than a sound device differs from its twin by.
  double severity_of(double excess) const;
  /// For a metric with bounds: whether the run violates them.
  bool is_out_of_bounds(const RunResult& run) const;
  /// The natural logarithm of the factor by which the run violates the bounds, or else 0.
  double violation(const RunResult& run) const;
  /// For a metric without bounds: whether `run` is worse than `expected` by more than is allowed.
  bool is_worse(const RunResult& run, const RunResult& expected) const;

 private:
  using Reader = std::function<std::optional<double>(const RunResult&)>;

  SymptomMetric(Assertion unbounded, bool more_is_better, double max_excess)
      : bounds_(std::move(unbounded)), more_is_better_(more_is_better), max_excess_(max_excess) {}

  static MetricList standard_metrics(std::optional<std::size_t> flow);
  /// A count that is a symptom if it is above zero on any seed.
  static SymptomMetric of_failures(std::string name, Reader count);

  double log_ratio(double value, double other) const;

  /// Reads the value and holds the bounds. If `reader_` is set, it supplies the value instead.
  Assertion bounds_;
  bool more_is_better_;
  /// The largest value of `excess` that is not a symptom.
  double max_excess_;
  std::string name_ = bounds_.subject();
  Reader reader_;
  /// If above zero, a symptom must also exceed the expected value by more than this amount.
  double min_difference_ = 0;
  /// Whether the extra conditions of `of_waste` apply.
  bool is_waste_ = false;
  Quorum quorum_ = Quorum::most_seeds;
};

}  // namespace rocelab
