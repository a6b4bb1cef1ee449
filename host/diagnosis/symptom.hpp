#pragma once

#include <functional>

#include "scenario/scenario.hpp"

namespace rocelab {

/// Every judgement of a scenario rests on this many runs, whose seeds are the same on both sides.
inline constexpr std::size_t paired_seeds = 5;

/// One figure by which a run can be ill.
class Gauge {
 public:
  static constexpr const char* lossless_drops = "lossless_drops";

  /// On which seeds a figure must be ill to be a symptom.
  enum class Quorum : std::uint8_t {
    most_seeds,
    /// On most, and against every seed of the expected devices. Flows gain and lose at each other's
    /// cost from seed to seed, so one flow's figure must lie outside that spread.
    most_seeds_beyond_spread,
    any_seed,
  };

  /// A scenario's asserts and whether it completes; or, without asserts, its goodput, completion
  /// time, tail latency and fairness. `seen` says which way an assert with two bounds went wrong.
  static std::vector<Gauge> all_of(const Scenario& scenario, const RunResult& seen);
  /// The same four figures of each flow, and the goodput of its slowest QP.
  static std::vector<Gauge> of_each_flow(const Scenario& scenario);
  /// For a capture, whose trouble the whole run's figures may hide: each flow's completion and
  /// longest latency, and the completion of each QP that an event names. They allow more than 10%,
  /// since the scenario is only like the capture.
  static std::vector<Gauge> of_captured_flows(const Scenario& scenario);
  /// Ill when it is more than doubled.
  static Gauge of_count(std::string_view metric);
  /// Retransmissions, drops and pauses, whose cost falls on others who share the network. They are
  /// ill where the expected devices have none, or when they double and grow by a tenth of the
  /// packets.
  static std::vector<Gauge> of_waste();
  /// These are harm whatever the expected devices do, and on any seed: the QPs that failed or ran
  /// out of time, and the frames dropped in a lossless class. A switch with no counters is judged
  /// by the sequence NAKs of `lossless_flows`.
  static Gauge of_failed_qps(const Scenario& scenario);
  static Gauge of_lossless_drops(std::vector<std::size_t> lossless_flows);

  /// The same figure, as a symptom even if only one seed shows it.
  Gauge on_any_seed() const;

  const std::string& name() const { return name_; }
  Quorum quorum() const { return quorum_; }
  std::optional<double> value_in(const RunResult& run) const;
  std::string text_of(std::optional<double> value) const;
  const Assertion* assertion() const { return figure_.min || figure_.max ? &figure_ : nullptr; }

  /// The logarithm of how many times worse `run` is than `other`. Below zero it is better.
  double excess(const RunResult& run, const RunResult& other) const;
  /// Of a figure that has bounds: whether it is outside them.
  bool is_out_of_bounds(const RunResult& run) const;
  /// Of one that has none: whether it is worse than in `expected` by more than is allowed.
  bool is_worse(const RunResult& run, const RunResult& expected) const;

 private:
  using Reader = std::function<std::optional<double>(const RunResult&)>;

  Gauge(Assertion figure, bool more_is_better, double allowed)
      : figure_(std::move(figure)), more_is_better_(more_is_better), allowed_(allowed) {}

  static std::vector<Gauge> usual_figures(std::optional<std::size_t> flow);
  static Gauge of_harm(std::string name, Reader count);

  /// Where `reader_` gives the value, this gives only its unit and its bounds.
  Assertion figure_;
  bool more_is_better_;
  double allowed_;
  std::string name_ = figure_.subject();
  Reader reader_;
  double least_difference_ = 0;
  bool is_waste_ = false;
  Quorum quorum_ = Quorum::most_seeds;
};

}  // namespace rocelab
