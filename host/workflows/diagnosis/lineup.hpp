#pragma once

#include "workflows/diagnosis/fix_search.hpp"
#include "workflows/diagnosis/incident.hpp"
#include "workflows/diagnosis/scenario_draft.hpp"

namespace rocelab {

/// The DUTs that take part in a run, as ascending indices. A stand-in takes the place of each other
/// one: a simulated device, or on real hosts the tester itself.
using Lineup = std::vector<std::size_t>;

/// What a lineup's runs are compared with.
enum class Control : std::uint8_t {
  /// The same scenario on stand-ins alone.
  stand_ins,
  /// For one real host: another host of the bench in the same role.
  other_host,
};

using FrameSink = std::function<void(Time first_bit, Octets frame)>;

struct LineupSetup {
  Lineup kept;
  /// A personality for each DUT, which is used unless that DUT is kept.
  TwinSet stand_ins;
  std::uint64_t seed = 1;
  /// Puts another real host in the place of the one that is kept.
  bool uses_other_host = false;
  FrameSink tap;
};

/// Makes the Testbed for a lineup. Throws Unreachable if the bench has no other host to use.
using MakeLineup = std::function<std::unique_ptr<Testbed>(const LineupSetup&)>;

/// Returns the maker of Testbeds that have only twins.
MakeTwins twins_from(MakeLineup make);

/// Plays an incident's scenario on lineups of its devices, with one set of stand-ins. A run throws
/// InputError or RunError if the bench cannot play that lineup.
class LineupPlayer {
 public:
  /// `incident` must outlive the player.
  LineupPlayer(const Incident& incident, MakeLineup make, TwinSet stand_ins);

  const Incident& incident() const { return incident_; }
  const TwinSet& stand_ins() const { return stand_ins_; }
  /// The DUTs that take part in the scenario.
  const Lineup& whole_bench() const { return whole_bench_; }
  bool has_real_host(const Lineup& lineup) const;
  std::vector<DeviceId> ids_of(const Lineup& lineup) const;

  /// The incident's scenario, as this lineup plays it.
  ScenarioDraft scenario_of(const Lineup& lineup) const;
  /// The lineup's runs of that scenario, or those of its control. Each is played only once.
  Runs runs(const Lineup& lineup, std::optional<Control> control = {});
  /// Plays any scenario that suits the lineup, on it or on its control.
  RunResult play(const ScenarioDraft& draft, const Lineup& lineup, std::optional<Control> control,
                 std::size_t seed_index, FrameSink tap = {}) const;

 private:
  void move_flows_to(const Lineup& lineup, Role role, ScenarioDraft& draft) const;
  void leave_the_line(Role kept, ScenarioDraft& draft) const;

  const Incident& incident_;
  MakeLineup make_;
  TwinSet stand_ins_;
  Lineup whole_bench_;
  std::map<std::tuple<Lineup, std::optional<Control>, std::size_t>, RunResult> runs_;
};

}  // namespace rocelab
