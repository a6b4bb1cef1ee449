#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::StartsWith;

class Sweeps : public testing::Test {
 protected:
  Finished sweep(const std::string& scenario, Words flags) const {
    flags.insert(flags.begin(), {"sweep", scratch.write("s.toml", scenario), "--engine", "model"});
    return rocelab(flags);
  }

  json points(const std::string& scenario, Words flags, int status = 0) const {
    flags.emplace_back("--json");
    const Finished finished = sweep(scenario, flags);
    EXPECT_EQ(finished.status, status) << finished.err;
    return finished.json()["points"];
  }

  Scratch scratch;
  const std::string plain = "play = 'sender'\nflow = [{messages = 4}]\n";
};

TEST_F(Sweeps, GiveWhatRunGivesForEachPointInGridOrder) {
  const auto scenario = [](const std::string& size) {
    return "play = 'sender'\nevent = [{action = 'drop', packet = 2}]\n"
           "flow = [{messages = 4, message_size = '" +
           size + "'}]";
  };
  const auto bench = [&](const std::string& delay) {
    return scratch.write("b.toml", "[receiver]\njitter = '100ns'\nnak_delay = '" + delay + "'");
  };
  const json rows =
      points(scenario("1B"), {"--bench", bench("1us"), "--vary", "flow.message_size=2KiB,8KiB",
                              "--vary", "receiver.nak_delay=2us,20us", "--vary", "seed=5..6"});
  ASSERT_EQ(rows.size(), 8);
  std::set<json> completions;
  for (std::size_t point = 0; point < rows.size(); ++point) {
    const json& row = rows[point];
    EXPECT_EQ(row["flow.message_size_bytes"], point < 4 ? 2048 : 8192);
    EXPECT_EQ(row["receiver.nak_delay_ns"], point % 4 < 2 ? 2000 : 20000);
    EXPECT_EQ(row["seed"], 5 + point % 2);
    const json run = rocelab({"run", scratch.write("r.toml", scenario(row["flow.message_size"])),
                              "--bench", bench(row["receiver.nak_delay"]), "--seed",
                              row["seed"].dump(), "--engine", "model", "--json"})
                         .json();
    for (const auto& [name, value] : run["totals"].items()) {
      if (name == "latency_ns") continue;
      EXPECT_EQ(row.at(name), value) << name;
    }
    EXPECT_EQ(row["latency_p99_ns"], run["totals"]["latency_ns"]["p99"]);
    completions.insert(row["completion_ns"]);
  }
  EXPECT_EQ(completions.size(), 8);
}

TEST_F(Sweeps, WriteOneCsvToAFileAFolderOrTheOutput) {
  const Words grid{"--vary", "flow.message_size=1KiB,2KiB", "--vary", "flow.verb=read"};
  const std::string printed = sweep(plain, grid).out;
  EXPECT_THAT(printed, StartsWith("flow.message_size,flow.message_size_bytes,flow.verb,outcome,"));
  EXPECT_THAT(printed, HasSubstr("problems,notes\n1KiB,1024,read,complete,"));
  EXPECT_EQ(std::ranges::count(printed, '\n'), 3);

  Words flags = grid;
  flags.insert(flags.end(), {"-o", scratch.path("a.csv"), "--out", scratch.path("out")});
  EXPECT_THAT(sweep(plain, flags).out, StartsWith("Sweep: 2 complete."));
  EXPECT_EQ(contents_of(scratch.path("a.csv")), printed);
  EXPECT_EQ(contents_of(scratch.path("out/sweep.csv")), printed);
  EXPECT_EQ(json::parse(contents_of(scratch.path("out/result.json")))["outcomes"]["complete"], 2);
  EXPECT_EQ(scratch.names(), (Words{"a.csv", "out", "s.toml"}));
}

TEST_F(Sweeps, ReachEveryTableOrOneByItsNumberOrName) {
  const std::string two = "play = 'none'\nflow = [{to = 'slow'}, {to = 'fast'}]";
  const Words bench{"--bench", source_path("examples/two-receivers.toml")};
  const auto first = [&](Words flags) {
    flags.insert(flags.end(), bench.begin(), bench.end());
    return points(two, flags)[0];
  };
  EXPECT_EQ(first({"--vary", "flow.messages=3"})["messages"], 6);
  EXPECT_EQ(first({"--vary", "flow.0.messages=3", "--vary", "flow[1].messages=4"})["messages"], 7);
  const json row = first({"--vary", "flow.messages=3", "--vary", "receiver.fast.rate=1Gbps",
                          "--vary", "switch.lossless_dscp=[3,26]", "--vary", "flow.rkey=0x0",
                          "--vary", "flow.message_size=0B"});
  EXPECT_GT(row["flow1_completion_ns"], row["flow0_completion_ns"]);
}

TEST_F(Sweeps, SayByTheirStatusWhatTheWorstPointDid) {
  const std::string eventful = plain + "event = [{action = 'drop', packet = 1}]\n";
  const json failed = points(plain + "assert = [{metric = 'goodput', min = '20Gbps'}]",
                             {"--vary", "flow.rate=10Gbps,50Gbps"}, 1);
  EXPECT_EQ(failed[0]["outcome"], "failed");
  EXPECT_THAT(failed[0]["problems"].get<std::string>(), StartsWith("s.toml:3: assert: goodput"));
  EXPECT_EQ(failed[1]["outcome"], "complete");
  EXPECT_EQ(points(eventful, {"--vary", "event.round=1,3"}, 3)[1]["outcome"], "not-met");
  EXPECT_EQ(points(eventful, {"--vary", "event.round=3", "--vary", "duration=1s,1us"}, 1).size(),
            2);
}

TEST_F(Sweeps, GoOnPastAPointThatCannotBeRun) {
  const Finished finished = rocelab({"sweep", scratch.write("s.toml", plain), "--vary",
                                     "tester.cnp_reaction=1us,100us", "--json"});
  EXPECT_EQ(finished.status, 3);
  const json rows = finished.json()["points"];
  EXPECT_EQ(rows[0]["outcome"], "not-run");
  EXPECT_EQ(rows[0]["goodput_bps"], nullptr);
  EXPECT_NE(rows[0]["problems"], "");
  EXPECT_EQ(rows[1]["outcome"], "complete");
}

TEST_F(Sweeps, KeepAUsersFormulaAsText) {
  const std::string bench = scratch.write("b.toml", "[receiver]\nname = '=1+1'");
  EXPECT_THAT(sweep(plain, {"--bench", bench, "--vary", "flow.to==1+1"}).out,
              HasSubstr("\n'=1+1,complete,"));
}

TEST_F(Sweeps, ThatAreWrongAnywhereRunNothing) {
  const std::string old = scratch.write("a.csv", "old");
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "needs something to vary"},
      {{"--vary", "flow.qps=1,0"}, "with flow.qps=0: s.toml: flow.qps: is 0; use a whole number"},
      {{"--vary", "flow.qqs=1"}, "did you mean qps?"},
      {{"--vary", "flows.qps=1"}, "did you mean flow?"},
      {{"--vary", "flow=1"}, "name one of its keys"},
      {{"--vary", "play.x=1"}, "play is not a table"},
      {{"--vary", "flow.1.qps=1"}, "has no flow 1"},
      {{"--vary", "flow.qps=[1"}, "is not a list"},
      {{"--vary", "flow.to=nobody"}, "no receiver named"},
      {{"--vary", "sender.first_cut=0.5"}, "vary tester.first_cut"},
      {{"--vary", "flow.qps=1", "--vary", "flow.qps=2"}, "given twice"},
      {{"--vary", "flow.0.qps=1", "--vary", "flow.qps=2"}, "set twice"},
      {{"--vary", "seed=1.5"}, "not a seed"},
      {{"--vary", "seed=1", "--seed", "2"}, "both set the seed"},
      {{"--vary", "bench.tester.engine=rtl"}, "--engine overrides it"},
      {{"--vary", "seed=1..1000", "--vary", "flow.qps=1..101"}, "past the limit of 100000"},
      {{"--vary", "seed=1", "--jobs", "0"}, "use a whole number from 1 to 1024"},
      {{"--vary", "seed=1", "--waves", "w.fst"}, "keeps no traces"}};
  for (auto [flags, message] : cases) {
    flags.insert(flags.end(), {"-o", old});
    const Finished finished = sweep(plain, flags);
    EXPECT_EQ(finished.status, 2) << message;
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
  for (const auto& [path, message] : {std::pair{"s.toml", "is an input"},
                                      {"absent/a.csv", "cannot be written"},
                                      {".", "cannot be written"}})
    EXPECT_THAT(sweep(plain, {"--vary", "seed=1", "-o", scratch.path(path)}).err,
                HasSubstr(message));
  EXPECT_THAT(sweep(plain, {"--vary", "seed=1", "--resume"}).err, HasSubstr("add -o FILE"));
  EXPECT_EQ(contents_of(old), "old");
  EXPECT_EQ(scratch.names(), (Words{"a.csv", "s.toml"}));
}

}  // namespace
}  // namespace rocelab::test
