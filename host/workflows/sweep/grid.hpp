#pragma once

#include <map>
#include <set>

#include "bench/bench_testbed.hpp"
#include "workflows/scenario/plan.hpp"
#include "workflows/sweep/axis.hpp"

namespace rocelab {

/// The arguments of `rocelab sweep`.
struct SweepRequest {
  std::string scenario_path;
  std::optional<std::string> bench_path;
  std::vector<Axis> axes;
  /// Overrides the bench's engine.
  std::optional<Engine> engine;
  TestbedOptions options;
};

/// Everything that a sweep's results depend on, by name: "scenario", "bench", "grid", "seed" and so
/// on. A resumed sweep, and every MPI rank, must have the same identity.
using SweepIdentity = std::map<std::string, std::string>;

/// The names of the entries that differ.
Words differences(const SweepIdentity& some, const SweepIdentity& others);

/// The points of a sweep: every combination of the axes' values, with the last axis changing
/// fastest. The files are read once, at construction. Any thread may use the grid.
class Grid {
 public:
  struct Point {
    Scenario scenario;
    BenchTestbed testbed;
  };

  /// Plans every point without contacting any host. Throws InputError if a point cannot be run.
  explicit Grid(SweepRequest request);

  std::size_t size() const { return size_; }
  const std::vector<Axis>& axes() const { return request_.axes; }
  /// The point's value on each axis.
  Words values(std::size_t point) const;
  /// For example, "flow.qps=2, seed=7".
  std::string label(std::size_t point) const;
  Point at(std::size_t point) const;

  const SweepIdentity& identity() const { return identity_; }
  /// Whether the points use real devices or a card, and so must run one at a time.
  bool uses_hardware() const { return uses_hardware_; }
  std::size_t flow_count() const { return flow_count_; }
  /// The routing changes that the operator must make, taken from the first point that needs any.
  const Rerouting& rerouting() const { return rerouting_; }

 private:
  /// The file and the key that an axis overrides.
  struct Target {
    enum class File : std::uint8_t { scenario, bench, seed };
    File file;
    Words path;
  };

  Target target_of(const std::string& key) const;
  /// The scenario or the bench, parsed with the point's values in place of its own.
  Setting file_at(Target::File file, std::size_t point) const;
  void plan_every_point();
  std::string model_file_digests(const std::set<std::string>& names) const;

  SweepRequest request_;
  std::string scenario_text_;
  std::string bench_text_;
  /// One for each axis.
  std::vector<Target> targets_;
  std::size_t size_ = 1;
  SweepIdentity identity_;
  bool uses_hardware_ = false;
  std::size_t flow_count_ = 0;
  Rerouting rerouting_;
};

}  // namespace rocelab
