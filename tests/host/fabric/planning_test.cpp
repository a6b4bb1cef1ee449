#include "host/fabric/fabrics.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;
using test::Scratch;

std::string one_job(const Scratch& scratch, int gpus, const std::string& pattern) {
  return scratch.write("jobs.toml",
                       fmt::format("[[job]]\ngpus = {}\ncompute = \"1ms\"\n[[job.step]]\npattern = "
                                   "\"{}\"\nsize = \"96MiB\"\n",
                                   gpus, pattern));
}

TEST(Comparing, GivesEachGpuTheSameBandwidthAndEachFabricItsPrice) {
  const Scratch scratch;
  const std::string prices = scratch.write(
      "costs.toml",
      "currency = \"EUR\"\nswitch = {cost = 1000000}\nswitch_port = {cost = 1000}\n"
      "gpu_port = {cost = 1}\ncable = {watts_per_100g = 1}\nocs_port = {watts = 1000}\n");
  const json result =
      ask("compare fat-tree:4 zcube:4,2 hypercube:4 ston:2,4x4,4 --gpu-rate 400Gbps "
          "--bisection-claim 1.5 --costs " +
          prices + " --jobs " + one_job(scratch, 16, "alltoall"))["topologies"];
  const double flow = (6 << 20) / 50.0;
  const std::vector<std::array<double, 4>> wanted{{400e9, 20'080'016, 48 * 4, 15 * flow},
                                                  {200e9, 8'064'032, 48 * 2, 2 * 7.5 * flow},
                                                  {100e9, 64, 32, 4 * 8 * flow},
                                                  {400e9 / 4.25, 136, 8000 + 64, 4.25 * 8 * flow}};
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    SCOPED_TRACE(index);
    EXPECT_NEAR(result[index]["port_rate_bps"], wanted[index][0], 1);
    EXPECT_EQ(result[index]["cost"], wanted[index][1]);
    EXPECT_EQ(result[index]["watts"], wanted[index][2]);
    EXPECT_NEAR(result[index]["jobs"][0]["iteration_ns"], 1e6 + wanted[index][3], 1);
  }
  EXPECT_EQ(result[2]["bisection"]["at_equal_link_rate"],
            (json{{"low", 1}, {"high", 1}, {"claim", "fails"}}));
  EXPECT_EQ(result[2]["bisection"]["at_equal_gpu_rate"]["high"], 0.25);
  EXPECT_EQ(result[1]["bisection"]["at_equal_link_rate"]["claim"], "holds");
}

TEST(Comparing, TimesAJobAsTheSimulatorsDo) {
  const Scratch scratch;
  for (const char* pattern : {"alltoall", "ring-allreduce", "tree-allreduce", "permutation"}) {
    for (const char* routing : {"shortest", "ecmp"}) {
      const std::string words =
          fmt::format("zcube:4,3 --routing {} --jobs {}", routing, one_job(scratch, 50, pattern));
      EXPECT_NEAR(ask("compare " + words +
                      " --gpu-rate 600Gbps")["topologies"][0]["jobs"][0]["iteration_ns"],
                  ask("simulate " + words)["jobs"][0]["finish_ns"], 1)
          << words;
    }
  }
  // As `ston simulate` has the slowest flows of one job of 128 GPUs.
  EXPECT_NEAR(
      ask("compare ston:38 --gpu-rate 850Gbps --jobs " +
          one_job(scratch, 128, "alltoall"))["topologies"][0]["jobs"][0]["communication_ns"],
      12.583e6, 1e3);
}

TEST(Comparing, PicksOneOfEachFamilyThatHasRoom) {
  EXPECT_EQ(one_of_each_family(4096),
            (Words{"fat-tree:32,16", "rail:64,64,64", "zcube:64,2", "zcube:16,3", "hypercube:12",
                   "torus:64x64", "ston:64"}));
  for (const std::uint32_t gpus : {8, 100, 1000, 10'240, 16'384}) {
    for (const std::string& name : one_of_each_family(gpus))
      EXPECT_GE(open_topology(name).gpus(), gpus) << name;
  }
}

TEST(Migrating, BuildsTheNewFabricInStagesBetweenTheTwoResults) {
  const Scratch scratch;
  for (const std::string to : {"zcube:8,2", "hypercube:7"}) {
    const json stages = ask("migrate leaf-spine:8,2,8 " + to + " --stages 30%,60% -o " +
                            scratch.path("steps.csv"))["stages"];
    ASSERT_EQ(stages.size(), 4U);
    EXPECT_EQ(stages[0]["makespan_ns"], ask("alltoall leaf-spine:8,2,8")["makespan_ns"]);
    EXPECT_EQ(stages[1]["gpus_moved"], 36);
    EXPECT_DOUBLE_EQ(stages[1]["traffic_share"], 36 * 35 / (64 * 63.0));
    EXPECT_EQ(stages[3]["makespan_ns"],
              ask("simulate " + to + " --traffic alltoall --job-gpus 64")["makespan_ns"]);
    int cables = 0;
    for (const json& stage : stages) cables += stage["new_cables"].get<int>();
    EXPECT_EQ(cables, ask("describe " + to)["cables"]);
    EXPECT_LT(stages[1]["new_cables"], cables);
    const json parts = ask("describe " + to);
    EXPECT_EQ(std::ranges::count(test::contents_of(scratch.path("steps.csv")), '\n'),
              1 + cables + parts["switches"].get<int>() + 80 + 10);
  }
  EXPECT_THAT(refusal_of("migrate fat-tree:8 zcube:8,2"),
              testing::HasSubstr("has 64 GPUs, fewer than the 128"));
}

TEST(TheHottestLink, IsAScenarioThatTheTesterPlays) {
  const Scratch scratch;
  const std::string path = scratch.path("hot.toml");
  for (const auto& [words, flows] : {std::pair{"incast --bytes 256KiB", 15},
                                     {"uniform --bytes 20KB --count 20000 --link leaf0:gpu0", 0}}) {
    const json exported = ask(fmt::format("export fat-tree:4 -o {} --traffic {}", path, words));
    EXPECT_EQ(exported["link"], "leaf0:gpu0");
    const test::Finished run = test::rocelab({"run", path, "--engine", "model", "--json"});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.json()["totals"]["bytes"], exported["bytes"]);
    EXPECT_EQ(exported["bytes"], flows > 0 ? flows << 18 : exported["flows"].get<int>() * 20'000);
    EXPECT_GT(flows > 0 ? run.json()["totals"]["goodput_bps"].get<double>() / 90e9
                        : exported["flows"].get<double>() / 1024,
              1);
  }
}

}  // namespace
}  // namespace rocelab::fabric
