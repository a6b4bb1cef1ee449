#include <fstream>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "common/random.hpp"
#include "fabric/ston/alltoall_flows.hpp"
#include "fabric/ston/comparison.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;
using test::rocelab;
using test::Scratch;
using Kind = Policy::Kind;

Hardware usual() { return {38, Torus(8, 8), 16}; }

JobList jobs_of(std::initializer_list<std::uint32_t> sizes) {
  JobList list;
  for (const std::uint32_t gpus : sizes)
    list.jobs.push_back({std::to_string(list.jobs.size()), gpus, {}, 1h});
  return list;
}

/// Mean and 95th percentile in ms, of static, static-spread and ston.
void expect_figures(const JobList& list, const std::array<std::pair<double, double>, 3>& wanted) {
  for (const Kind kind : {Kind::fixed, Kind::fixed_spread, Kind::ston}) {
    const Performance found = simulate(list, usual(), {kind}, {});
    const auto [mean, tail] = wanted.at(static_cast<std::size_t>(kind));
    EXPECT_NEAR(found.mean_fct / 1ms, mean, 0.001) << list.name;
    EXPECT_NEAR(found.p95_fct / 1ms, tail, 0.001) << list.name;
  }
}

// The figures are those of an independent prototype of the same rules.
TEST(Ston, AndItsBaselinesGiveTheKnownFiguresForOneJob) {
  expect_figures(jobs_of({64}), {{{4.0265, 4.0265}, {4.0265, 4.0265}, {4.0265, 4.0265}}});
  expect_figures(jobs_of({128}), {{{65.975, 128.849}, {10.716, 18.434}, {8.691, 12.583}}});
}

TEST(Ston, AndItsBaselinesGiveTheKnownFiguresForKalos) {
  const std::string folder = test::source_path("../shared/data/traces/");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is absent";
  expect_figures(read_jobs(folder + "kalos_day_2023-06-02.csv"),
                 {{{41.353, 80.531}, {14.562, 35.673}, {9.727, 12.897}}});
  expect_figures(read_jobs(folder + "kalos_completed319.csv"),
                 {{{28.702, 64.425}, {18.074, 36.079}, {12.983, 16.362}}});
  const JobList whole = read_jobs(folder + "kalos_first5.csv");
  EXPECT_EQ(whole.jobs.at(0).run, 8s);
}

TEST(Ston, WithoutAllItsPartsIsTheStaticBaseline) {
  const Hardware hardware(9, Torus(4, 4), 4);
  const JobList list = synthetic_jobs({SyntheticMix::Sizes::powers, 0.6, 60}, 64);
  const auto mean_without = [&](std::uint8_t parts) {
    return simulate(list, hardware, {Kind::ston, parts}, {Phases::together}).mean_fct;
  };
  EXPECT_EQ(mean_without(7), simulate(list, hardware, {Kind::fixed}, {Phases::together}).mean_fct);
  for (const std::uint8_t one_left : std::array<std::uint8_t, 3>{3, 5, 6})
    EXPECT_NE(mean_without(one_left), mean_without(7)) << int{one_left};
}

TEST(Ston, HoldsAFlowThatCrossesABusySupernodeUntilTheOthersEnd) {
  // Two switches wire three supernodes in a line, so a job on its two ends must relay.
  const Hardware hardware(3, Torus(3, 3), 2);
  Policy holding{Kind::ston};
  holding.leave_out(Policy::Part::mapping);
  Policy prompt = holding;
  prompt.leave_out(Policy::Part::forwarding);
  const auto mean = [&](const Policy& policy, const JobList& list, Phases phases) {
    return simulate(list, hardware, policy, {phases}).mean_fct;
  };
  std::size_t held = 0;
  for (const JobList& list : {jobs_of({9, 18}), jobs_of({18, 9}), jobs_of({5, 9, 13})}) {
    EXPECT_EQ(mean(holding, list, Phases::apart), mean(prompt, list, Phases::apart));
    held += mean(holding, list, Phases::together) != mean(prompt, list, Phases::together) ? 1 : 0;
  }
  EXPECT_GT(held, 0U);
  EXPECT_EQ(mean(holding, jobs_of({18}), Phases::together),
            mean(prompt, jobs_of({18}), Phases::together));
}

TEST(Ston, WeighsEachIntervalOfJobsThatExchangeTogether) {
  // Alone in a row of one torus, two GPUs take half a unit. Jobs that share no link do not meet.
  JobList list = jobs_of({2, 64});
  list.jobs[1].run = 2h;
  const StonOptions terms{Phases::together};
  const double flows = 64 * 63;
  EXPECT_NEAR(simulate(list, usual(), {Kind::ston}, terms).mean_fct / terms.volume_time(),
              (2 * 0.5 + 2 * flows * 1) / (2 + 2 * flows), 1e-9);
}

/// Checks the rules from an event log alone.
class LogAudit {
 public:
  explicit LogAudit(int supernode_gpus) : each_(supernode_gpus) {}

  void take(const json& event) {
    ASSERT_GE(event["t_ns"].get<std::int64_t>(), now_);
    now_ = event["t_ns"];
    if (event["event"] == "connect") connect(event);
    if (event["event"] == "disconnect") disconnect(event);
    if (event["event"] == "start") start(event);
    if (event["event"] == "finish") finish(event);
  }

  std::map<std::string, std::pair<std::size_t, std::int64_t>> finished;
  std::size_t cuts = 0;

 private:
  void connect(const json& circuit) {
    ASSERT_TRUE(numbers_.insert(circuit["circuit"].get<int>()).second);
    for (const char* end : {"a", "b"})
      ASSERT_TRUE(ports_.emplace(circuit[end], circuit["ocs"]).second) << circuit;
    ASSERT_TRUE(now_ == 0 || now_ >= last_cut_ + 10'000'000);
    circuits_[circuit["circuit"]] = circuit;
  }

  void disconnect(const json& circuit) {
    ASSERT_EQ(circuits_.erase(circuit["circuit"]), 1U);
    for (const char* end : {"a", "b"}) ASSERT_EQ(ports_.erase({circuit[end], circuit["ocs"]}), 1U);
    for (const auto& [id, job] : running_)
      ASSERT_EQ(std::count(job["circuits"].begin(), job["circuits"].end(), circuit["circuit"]), 0)
          << id;
    last_cut_ = now_;
    ++cuts;
  }

  /// Its own circuits join its supernodes, and those are never cut.
  void start(const json& job) {
    for (const json& gpu : job["gpus"]) ASSERT_TRUE(gpus_.insert(gpu.get<int>()).second) << gpu;
    std::set<int> reached{job["gpus"][0].get<int>() / each_};
    for (std::size_t before = 0; before < reached.size();) {
      before = reached.size();
      for (const json& number : job["circuits"]) {
        const json& circuit = circuits_.at(number);
        if (reached.contains(circuit["a"]) || reached.contains(circuit["b"]))
          reached.insert({circuit["a"].get<int>(), circuit["b"].get<int>()});
      }
    }
    for (const json& gpu : job["gpus"])
      ASSERT_TRUE(reached.contains(gpu.get<int>() / each_)) << job;
    running_[job["job"]] = job;
  }

  void finish(const json& event) {
    const json job = running_.extract(event["job"]).mapped();
    for (const json& gpu : job["gpus"]) gpus_.erase(gpu);
    finished[event["job"]] = {job["gpus"].size(), now_ - job["t_ns"].get<std::int64_t>()};
  }

  int each_;
  std::int64_t now_ = 0;
  std::int64_t last_cut_ = 0;
  std::set<int> numbers_;
  std::set<int> gpus_;
  std::set<std::pair<int, int>> ports_;
  std::map<int, json> circuits_;
  std::map<std::string, json> running_;
};

TEST(Ston, KeepsItsPrinciplesUnderEveryPolicy) {
  const Scratch scratch;
  std::size_t cuts = 0;
  for (std::uint64_t seed = 0; seed < seeds(6); ++seed) {
    Random random(seed);
    const std::int64_t side = random.between(3, 5);
    const std::int64_t supernodes = random.between(2, 14);
    const std::int64_t ports = random.between(3, 8);
    std::string csv = "job_id,gpu_num,submit_time,run_s\n";
    decltype(LogAudit::finished) wanted;
    for (int job = 0; job < 60; ++job) {
      const std::int64_t gpus = random.between(1, supernodes * side * side / random.between(1, 6));
      const std::int64_t run = random.between(0, 40);
      csv += fmt::format("j{},{},{},{}\n", job, gpus, random.between(0, 300), run);
      wanted[fmt::format("j{}", job)] = {gpus, run * 1'000'000'000};
    }
    for (const auto& [policy, phases] : {std::pair{"static", "apart"},
                                         {"static-spread", "apart"},
                                         {"ston", "together"},
                                         {"best", "apart"},
                                         {"best", "together"}}) {
      SCOPED_TRACE(fmt::format("seed {}, {} {}", seed, policy, phases));
      const test::Finished run =
          rocelab({"ston", "simulate", "--trace", scratch.write("jobs.csv", csv), "--supernodes",
                   std::to_string(supernodes), "--torus", fmt::format("{0}x{0}", side),
                   "--optical-ports", std::to_string(ports), "--policy", policy, "--phases", phases,
                   "--events", scratch.path("log"), "--json"});
      ASSERT_EQ(run.status, 0) << run.err;
      EXPECT_EQ(run.json()["jobs_finished"], 60);
      EXPECT_LE(run.json()["lower_bound_ns"], run.json()["mean_fct_ns"]);
      LogAudit audit(static_cast<int>(side * side));
      std::ifstream log(scratch.path("log"));
      for (std::string line; std::getline(log, line);)
        ASSERT_NO_FATAL_FAILURE(audit.take(json::parse(line)));
      EXPECT_EQ(audit.finished, wanted);
      cuts += audit.cuts;
    }
  }
  EXPECT_GT(cuts, 100U);
}

TEST(Best, IsNoWorseThanStonOrTheSpreadBaselineAndWaitsNoLonger) {
  std::vector<Workload> workloads;
  // The first is long enough for ston to run short of ports, which is its known weakness. The
  // second ends before that, where ston is at its best.
  workloads.push_back({synthetic_jobs({SyntheticMix::Sizes::uniform, 0.9}, usual().gpus())});
  workloads.push_back({synthetic_jobs({SyntheticMix::Sizes::uniform, 0.9, 60}, usual().gpus())});
  workloads.push_back({synthetic_jobs({SyntheticMix::Sizes::powers, 0.9, 60}, usual().gpus())});
  workloads.push_back({read_jobs(test::source_path("examples/jobs.csv"))});
  for (const auto& [name, phases, outcomes] :
       compare_policies(workloads, usual(), {}, {Phases::apart, Phases::together}, false).rows) {
    const Performance& best = outcomes[3][0];
    for (const Performance& other : {outcomes[1][0], outcomes[2][0]}) {
      EXPECT_LE(best.mean_fct, other.mean_fct) << name;
      EXPECT_LE(best.mean_wait, other.mean_wait + StonOptions().reconfiguration) << name;
    }
    EXPECT_LE(best.lower_bound, best.mean_fct) << name;
  }
}

}  // namespace
}  // namespace rocelab::fabric
