// However a sweep is run, stopped and resumed, its bytes are the same.

#include <fstream>

#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"
#include "workflows/sweep/journal.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

class ParallelSweeps : public testing::Test {
 protected:
  ParallelSweeps() {
    scratch.write("s.toml", R"(play = "sender"
        flow = [{qps = 2, message_size = "16KiB"}]
        event = [{action = "drop", packet = 3}])");
    scratch.write("b.toml", "[tester]\nengine = 'model'\n[receiver]\njitter = '200ns'");
  }

  Words command(const std::string& messages = "1000,2,100") const {
    return {program_path(),
            "sweep",
            scratch.path("s.toml"),
            "--bench",
            scratch.path("b.toml"),
            "--vary",
            "seed=1..8",
            "--vary",
            "flow.messages=" + messages};
  }

  /// The CSV, as one thread prints it.
  std::string expected() const { return execute(command() + Words{"--jobs", "1"}).out; }

  /// Signals a sweep once it has kept three points, by when it has many more to run.
  Finished stop(const std::string& signal, const Words& sweep) const {
    return execute(Words{"sh", "-c",
                         fmt::format(R"sh("$@" &
        until [ "$(cat "$0" 2>/dev/null | wc -l)" -ge 4 ] || ! kill -0 $!; do sleep 0.01; done
        kill -{} $!; wait $!)sh",
                                     signal),
                         progress} +
                   sweep + output);
  }

  /// Leaves the progress of a sweep whose first point is known by a figure that no run gives.
  void plant_progress(Words axes = {"seed=1..8", "flow.messages=1000,2,100"}) const {
    SweepRequest request{scratch.path("s.toml"), scratch.path("b.toml")};
    std::ranges::transform(axes, std::back_inserter(request.axes), parse_axis);
    const Grid grid(request);
    nlohmann::json row = nlohmann::json::parse(run_point(grid, 0));
    row["notes"] = "planted";
    Journal(progress, grid, false).add(0, row.dump());
  }

  Scratch scratch;
  const std::string csv = scratch.path("a.csv");
  const std::string progress = csv + ".progress";
  const Words output{"-o", csv};
  const Words resume{"-o", csv, "--resume"};
};

TEST_F(ParallelSweeps, OfAnySizeAgreeOnBothEngines) {
  for (const Words& sweep : {command(), command("3,1") + Words{"--engine", "rtl"}}) {
    const Finished alone = execute(sweep + Words{"--jobs", "1"});
    ASSERT_EQ(alone.status, 0) << alone.err;
    EXPECT_EQ(execute(sweep).out, alone.out);
    EXPECT_EQ(execute(sweep + Words{"--jobs", "7"}).out, alone.out);
  }
}

TEST_F(ParallelSweeps, ResumeAfterAnySignal) {
  const std::string whole = expected();
  for (const std::string signal : {"TERM", "KILL"}) {
    scratch.write("a.csv", "old");
    const Finished stopped = stop(signal, command() + Words{"--jobs", "1"});
    EXPECT_EQ(stopped.status, signal == "KILL" ? 137 : 3);
    EXPECT_EQ(stopped.err.find("of 24 points are kept") != std::string::npos, signal == "TERM");
    EXPECT_EQ(contents_of(csv), "old");
    EXPECT_GE(std::ranges::count(contents_of(progress), '\n'), 4);

    EXPECT_EQ(execute(command() + resume).status, 0);
    EXPECT_EQ(contents_of(csv), whole);
    EXPECT_EQ(scratch.names(), (Words{"a.csv", "b.toml", "s.toml"}));
  }
}

TEST_F(ParallelSweeps, RepeatNoKeptPointAndEveryDamagedOne) {
  plant_progress();
  std::ofstream(progress, std::ios::app) << "1 {\"outcome\":\"failed\"}\n99 {}\njunk\n2 {\"outc";
  ASSERT_EQ(execute(command() + resume).status, 0);
  std::string text = contents_of(csv);
  ASSERT_THAT(text, HasSubstr(",planted\n"));
  EXPECT_EQ(text.erase(text.find("planted"), 7), expected());
}

TEST_F(ParallelSweeps, ResumeNothingButTheSameSweep) {
  const auto model = [&](int delay) {
    scratch.write(
        "f.json",
        fmt::format(
            R"({{"format": 1, "traits": {{"receiver.ack_delay": {{"value": {0}, "low": {0}, "high": {0}}}}}}})",
            delay));
  };
  model(1000);
  std::ofstream(scratch.path("b.toml"), std::ios::app) << "\nmodel = 'f.json'";
  plant_progress();
  const std::string kept = contents_of(progress);
  const auto expect_refusal = [&](const Words& sweep, const std::string& message) {
    const Finished finished = execute(sweep);
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(message));
    EXPECT_EQ(contents_of(progress), kept);
  };
  expect_refusal(command() + output, "add --resume, or remove it");
  expect_refusal(command("1000,2,101") + resume, "another grid;");
  expect_refusal(command() + resume + Words{"--engine", "rtl"}, "another engine;");
  expect_refusal(Words{"flock", progress} + command() + resume, "another sweep is writing it");
  model(2000);
  expect_refusal(command() + resume, "another bench;");
  model(1000);
  std::ofstream(scratch.path("b.toml"), std::ios::app) << "\nnak_delay = '3us'";
  std::ofstream(scratch.path("s.toml"), std::ios::app) << "\nduration = '1s'";
  expect_refusal(command() + resume, "another bench and scenario;");
}

TEST_F(ParallelSweeps, ResumeWithNoOtherSeed) {
  plant_progress({"flow.messages=1,2"});
  EXPECT_THAT(rocelab(Words{"sweep", scratch.path("s.toml"), "--bench", scratch.path("b.toml"),
                            "--vary", "flow.messages=1,2", "--seed", "2"} +
                      resume)
                  .err,
              HasSubstr("another seed;"));
}

TEST_F(ParallelSweeps, LeaveAStrangersFileAlone) {
  scratch.write("a.csv.progress", "mine");
  EXPECT_THAT(execute(command() + resume).err, HasSubstr("is not the progress of a sweep"));
  EXPECT_EQ(contents_of(progress), "mine");
}

TEST_F(ParallelSweeps, NeverShareRealHosts) {
  scratch.write("b.toml", R"(receiver = {address = "192.0.2.2"}
      tester = {interface = "absent0", address = "192.0.2.10", control = "127.0.0.1"})");
  const Finished finished = execute(command("5") + Words{"--jobs", "2"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, HasSubstr("one point at a time"));
}

#ifdef ROCELAB_MPIRUN

/// On this machine alone, through shared memory and loopback. Open MPI leaks from modules that it
/// has unloaded by the exit, which no suppression can name.
Words mpirun(int ranks) {
  return {"env",
          "LSAN_OPTIONS=detect_leaks=0",
          ROCELAB_MPIRUN,
          "--allow-run-as-root",
          "--oversubscribe",
          "--mca",
          "pml",
          "ob1",
          "--mca",
          "btl",
          "self,vader",
          "--mca",
          "oob_tcp_if_include",
          "lo",
          "-np",
          std::to_string(ranks)};
}

TEST_F(ParallelSweeps, UnderMpiAgreeAndPrintOnce) {
  const Finished finished = execute(mpirun(3) + command() + output + Words{"--json"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(contents_of(csv), expected());
  EXPECT_EQ(finished.out, execute(command() + Words{"--json"}).out);
}

TEST_F(ParallelSweeps, UnderMpiResumeWhatOneProcessBegan) {
  const std::string whole = expected();
  stop("KILL", command() + Words{"--jobs", "1"});
  ASSERT_EQ(execute(mpirun(2) + command() + resume).status, 0);
  EXPECT_EQ(contents_of(csv), whole);
}

TEST_F(ParallelSweeps, UnderMpiRefuseOnceWhatAnyRankCannotShare) {
  const Words second{":", "-np", "1"};
  for (const auto& [sweep, message] :
       {std::pair{mpirun(3) + command("0"), "with seed=1, flow.messages=0"},
        {mpirun(1) + command() + second + command("1"), "rank 1 has another grid"},
        {mpirun(1) + command() + second + command("0"), "rank 1: with seed=1"}}) {
    const Finished finished = execute(sweep);
    EXPECT_EQ(finished.status, 2);
    EXPECT_EQ(finished.out, "");
    EXPECT_THAT(finished.err, HasSubstr(message));
    EXPECT_EQ(finished.err.find("rocelab: "), finished.err.rfind("rocelab: "));
  }
}

#endif

}  // namespace
}  // namespace rocelab::test
