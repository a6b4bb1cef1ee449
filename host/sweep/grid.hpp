#pragma once

#include <map>
#include <set>

#include "bench/bench_testbed.hpp"
#include "scenario/plan.hpp"
#include "sweep/axis.hpp"

namespace rocelab {

/// What the user asks for.
struct SweepRequest {
  std::string scenario_path;
  std::optional<std::string> bench_path;
  std::vector<Axis> axes;
  /// Overrides the bench's.
  std::optional<Engine> engine;
  TestbedOptions options;
};

/// All that a sweep's results depend on, by name: "scenario", "bench", "grid", "seed" and so on.
using Terms = std::map<std::string, std::string>;

/// The names of those that differ.
Words differences(const Terms& some, const Terms& others);

/// Every combination of the axes' values, the last axis changing fastest. Its files are read once,
/// and any thread may use it.
class Grid {
 public:
  struct Point {
    Scenario scenario;
    BenchTestbed testbed;
  };

  /// Plans every point, and touches no host. Throws InputError if one cannot be run as written.
  explicit Grid(SweepRequest request);

  std::size_t size() const { return size_; }
  const std::vector<Axis>& axes() const { return request_.axes; }
  /// One for each axis.
  Words values(std::size_t point) const;
  /// "flow.qps=2, seed=7".
  std::string label(std::size_t point) const;
  Point at(std::size_t point) const;

  const Terms& terms() const { return terms_; }
  /// Whether its points use real devices or a card, and so take turns.
  bool live() const { return live_; }
  std::size_t flows() const { return flows_; }
  /// What any point needs of the operator.
  const Rerouting& rerouting() const { return rerouting_; }

 private:
  /// Where an axis's values go.
  struct Target {
    enum class File : std::uint8_t { scenario, bench, seed };
    File file;
    Words path;
  };

  Target target_of(const std::string& key) const;
  Setting file_at(Target::File file, std::size_t point) const;
  void plan_every_point();
  std::string fingerprints(const std::set<std::string>& names) const;

  SweepRequest request_;
  std::string scenario_text_;
  std::string bench_text_;
  std::vector<Target> targets_;
  std::size_t size_ = 1;
  Terms terms_;
  bool live_ = false;
  std::size_t flows_ = 0;
  Rerouting rerouting_;
};

}  // namespace rocelab
