#include <fstream>
#include <future>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "fabric/ston/alltoall_flows.hpp"
#include "fabric/ston/state_json.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;
using test::rocelab;
using testing::HasSubstr;

class Planning : public testing::Test {
 protected:
  static Words with(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  void init(const Words& flags = {}) const {
    std::filesystem::remove(state);
    ASSERT_EQ(rocelab(with(with({"ston", "init", state}, small), flags)).status, 0);
  }
  test::Finished plan(const Words& flags) const {
    return rocelab(with({"ston", "plan", state, "--json"}, flags));
  }
  json arrive(const std::string& id, std::size_t gpus) const {
    return plan({"--arrive", id, "--gpus", std::to_string(gpus)}).json();
  }

  /// Every flow of every job runs over working parts, and ends at one of the job's GPUs.
  void expect_sound_paths() const {
    const Cluster cluster = read_state(state);
    const Hardware& hardware = cluster.hardware();
    for (const auto& [id, job] : cluster.jobs()) {
      const AlltoAllFlows exchange(cluster, job);
      const std::vector<Gpu> sources = sources_of(job);
      std::set<std::pair<Gpu, Gpu>> pairs;
      for (std::size_t flow = 0; flow < sources.size(); ++flow) {
        Gpu at = sources[flow];
        exchange.flows().for_each_link(flow, [&](Link link) { at = step(cluster, at, link); });
        pairs.emplace(sources[flow], at);
        EXPECT_TRUE(hardware.works(sources[flow]) && std::ranges::count(sources, at) > 0);
      }
      EXPECT_EQ(pairs.size(), exchange.gpus() * (exchange.gpus() - 1)) << id;
    }
  }

  static Gpu step(const Cluster& cluster, Gpu at, Link link) {
    const Hardware& hardware = cluster.hardware();
    EXPECT_FALSE(hardware.failed_gpus().contains(at));
    if (!hardware.is_optical(link)) {
      EXPECT_EQ(hardware.start_of(link), at);
      return hardware.end_of(link);
    }
    const Supernode supernode = link / hardware.supernode_links();
    const Ocs ocs = link - hardware.link_out(supernode, 0);
    EXPECT_EQ(hardware.gpu_at(supernode, ocs), at);
    EXPECT_FALSE(hardware.failed_ports().contains({supernode, ocs}));
    return hardware.gpu_at(cluster.wiring().peer(supernode, ocs), ocs);
  }

  Words small{"--supernodes", "8", "--torus", "4x4", "--optical-ports", "4"};
  std::vector<Words> policies{{"--policy", "ston"},
                              {"--policy", "static-spread"},
                              {"--policy", "best"},
                              {"--policy", "best", "--phases", "together"}};
  test::Scratch scratch;
  std::string state = scratch.path("state.json");
};

TEST_F(Planning, OneStepAtATimeDoesWhatTheSimulatorDoes) {
  for (const Words& policy : policies) {
    SCOPED_TRACE(join(policy, " "));
    std::string csv = "job_id,gpu_num,submit_time,run_s\n";
    for (int job = 0; job < 24; ++job)
      csv += fmt::format("j{},{},{},{}\n", job, 1 + job * 23 % 41, 10 * job, 11 + job * 7 % 5 * 10);
    ASSERT_EQ(rocelab(with(with({"ston", "simulate", "--trace", scratch.write("j.csv", csv),
                                 "--events", scratch.path("log")},
                                small),
                           policy))
                  .status,
              0);
    init(policy);
    std::ifstream log(scratch.path("log"));
    json steps = json::array();
    for (std::string line; std::getline(log, line);) {
      json event = json::parse(line);
      if (event["event"] == "finish") {
        ASSERT_EQ(plan({"--leave", event["job"]}).status, 0);
      } else if (event["event"] == "start") {
        const json planned = arrive(event["job"], event["gpus"].size());
        ASSERT_EQ(planned["arrived"]["gpus"], event["gpus"]);
        ASSERT_EQ(planned["arrived"]["circuits"], event["circuits"]);
        ASSERT_EQ(planned["steps"], std::exchange(steps, json::array()));
      } else if (event["t_ns"] > 0 || event["event"] == "disconnect") {
        steps.push_back({{"action", event["event"]},
                         {"circuit", event["circuit"]},
                         {"ocs", event["ocs"]},
                         {"a", event["a"]},
                         {"b", event["b"]}});
      }
    }
  }
}

TEST_F(Planning, AvoidsFailedGpusAndPorts) {
  for (const Words& policy : policies) {
    SCOPED_TRACE(join(policy, " "));
    // The first four cut GPU 5 off, and GPU 16 has a port.
    init(with(policy, {"--fail-gpu", "1,4,6,9,16,42", "--fail-port", "2:1,3:0"}));
    ASSERT_EQ(arrive("small", 9)["arrived"]["gpus"].size(), 9U);
    ASSERT_EQ(arrive("the rest", 112)["arrived"]["gpus"].size(), 112U);
    EXPECT_EQ(plan({"--arrive", "more", "--gpus", "1"}).status, 3);
    expect_sound_paths();
  }
}

TEST_F(Planning, ReroutesRoundAPortThatFailsAndEvictsFromAGpuThatDoes) {
  init();
  const json first = arrive("a", 32);
  arrive("b", 20);
  const test::Finished failed = plan({"--fail-port", "0:2"});
  EXPECT_EQ(failed.status, 0);
  EXPECT_EQ(failed.json()["rerouted"][0]["job"], "a");
  EXPECT_EQ(failed.json()["rerouted"][0]["circuits"].size(),
            first["arrived"]["circuits"].size() - 1);
  expect_sound_paths();

  const test::Finished apart = plan({"--fail-port", "0:0,0:1,0:3"});
  EXPECT_EQ(apart.status, 1);
  EXPECT_EQ(apart.json()["partitioned"], json{"a"});
  EXPECT_EQ(plan({"--repair-port", "0:3"}).json()["rerouted"][0]["job"], "a");
  expect_sound_paths();

  const test::Finished lost = plan({"--fail-gpu", "33"});
  EXPECT_EQ(lost.json()["evicted"], json{"b"});
  EXPECT_THAT(lost.json()["detours"], testing::Contains(json{32, 35, 34}));
}

TEST_F(Planning, LeavesTheStateAloneUnlessItHasCarriedOutAPlan) {
  init();
  arrive("a", 100);
  const std::string before = test::contents_of(state);
  EXPECT_EQ(plan({"--arrive", "b", "--gpus", "20", "--dry-run"}).status, 0);
  EXPECT_EQ(plan({"--arrive", "b", "--gpus", "29"}).status, 3);
  for (const Words& flags : std::vector<Words>{{"--arrive", "a", "--gpus", "2"},
                                               {"--leave", "b"},
                                               {"--arrive", "b", "--gpus", "129"},
                                               {"--fail-port", "8:0"},
                                               {"--arrive", "b"},
                                               {}})
    EXPECT_EQ(plan(flags).status, 2) << join(flags, " ");
  EXPECT_EQ(rocelab({"ston", "init", state}).status, 2);
  EXPECT_EQ(test::execute({"sh", "-c", R"("$0" ston plan "$1" --leave a > /dev/full)",
                           test::program_path(), state})
                .status,
            3);
  EXPECT_EQ(test::contents_of(state), before);
  EXPECT_EQ(scratch.names(), Words{"state.json"});
}

TEST_F(Planning, AtOnceLosesNoJob) {
  init();
  std::vector<std::future<json>> plans(12);
  for (std::size_t job = 0; job < plans.size(); ++job)
    plans[job] =
        std::async(std::launch::async, [this, job] { return arrive(std::to_string(job), 9); });
  for (std::future<json>& one : plans) one.get();
  EXPECT_EQ(read_state(state).jobs().size(), 12U);
}

TEST_F(Planning, RefusesAStateThatNoPlannerLeft) {
  init({"--policy", "best"});
  arrive("a", 40);
  arrive("b", 9);
  const json good = json::parse(test::contents_of(state));
  EXPECT_EQ(state_text(read_state(state)), test::contents_of(state));
  for (const auto& [place, value] :
       std::vector<std::pair<std::string, json>>{{"/format", 2},
                                                 {"/supernodes", 2},
                                                 {"/circuits/1/a", good["circuits"][0]["a"]},
                                                 {"/circuits/0/ocs", -1},
                                                 {"/next_circuit", 3},
                                                 {"/jobs/1/gpus/0", good["jobs"][0]["gpus"][0]},
                                                 {"/jobs/1/job", "a"},
                                                 {"/jobs/0/routes/0/paths/0", json::array()},
                                                 {"/jobs/0/routes/0/choices/0", 99},
                                                 {"/jobs/0/gpus", "all"},
                                                 {"/failed_gpus", good["jobs"][0]["gpus"]}}) {
    json bad = good;
    bad[json::json_pointer(place)] = value;
    scratch.write("state.json", bad.dump());
    const test::Finished finished = plan({"--leave", "b"});
    EXPECT_EQ(finished.status, 2) << place;
    EXPECT_THAT(finished.err, HasSubstr("state.json: ")) << place;
  }
}

TEST_F(Planning, ExportsTrafficThatTheTesterPlaysInItsTime) {
  init();
  arrive("a\n[[flow]]", 32);
  // Four circuits join the two tori, so each has 16 x 16 / 4 flows.
  for (const auto& [spot, flows] :
       {std::pair{Words{"--link", "0:16"}, 64}, {Words{"--gpu", "5"}, 31}}) {
    const json exported = rocelab(with({"ston", "export", state, "-o", scratch.path("s.toml"),
                                        "--volume", "2MiB", "--json"},
                                       spot))
                              .json();
    EXPECT_EQ(exported["flows"], flows);
    const test::Finished run =
        rocelab({"run", scratch.path("s.toml"), "--engine", "model", "--json"});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.json()["totals"]["bytes"], flows << 16);
    // The circuit is full, and the GPU's slowest flows are the same as that one's.
    EXPECT_GT(run.json()["totals"]["goodput_bps"], flows == 64 ? 90e9 : 20e9);
  }
  EXPECT_THAT(rocelab({"ston", "export", state, "-o", scratch.path("s.toml"), "--link", "0:5"}).err,
              HasSubstr("use 1, 3, 4, 12 or 16"));
  EXPECT_THAT(rocelab({"ston", "export", state, "-o", scratch.path("s.toml"), "--gpu", "99"}).err,
              HasSubstr("no running job"));
}

}  // namespace
}  // namespace rocelab::fabric
