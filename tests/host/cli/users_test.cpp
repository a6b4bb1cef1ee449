#include <regex>

#include <nlohmann/json.hpp>

#include "fabric/formats/dates.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"
#include "traits/trait.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

/// With the program as $0, in the scratch folder. No file can pass 500 MB, so a run that misses its
/// signal ends by itself.
Finished in_shell(const Scratch& scratch, const std::string& script) {
  return execute({"bash", "-c", "cd \"$1\" || exit; ulimit -f 500000; " + script, program_path(),
                  scratch.path("")});
}

TEST(Init, WritesAHealthyBenchWhoseCommentedTraitsCanBeSet) {
  const Scratch scratch;
  const std::string path = scratch.path("bench.toml");
  ASSERT_EQ(rocelab({"init", path}).status, 0);
  EXPECT_THAT(rocelab({"init", path}).err, HasSubstr("would be lost"));
  const std::string text = contents_of(path);
  const std::size_t first = text.find("\n[sender]");
  const std::string all_set =
      std::regex_replace(text.substr(first), std::regex("\n# ([a-z_0-9.]+ = |\\[expect)"), "\n$1");
  EXPECT_THAT(all_set, HasSubstr("\ncnp_interval = \"4us\""));
  for (const std::string& bench : {path, scratch.write("all.toml", all_set)})
    EXPECT_EQ(rocelab({"qualify", bench, "--quick", "--engine", "model"}).status, 0) << bench;
}

TEST(Traits, AreListedAndExplained) {
  EXPECT_EQ(rocelab({"traits", "--json"}).json()["declarations"].size(), all_traits().size());
  EXPECT_THAT(rocelab({"traits", "switch"}).out,
              testing::AllOf(HasSubstr("switch.ecn_kmin"), Not(HasSubstr("sender."))));
  const json explained = rocelab({"explain", "CNP_interval", "--json"}).json();
  EXPECT_EQ(explained["trait"], "receiver.cnp_interval");
  EXPECT_EQ(explained["reference"], 4000);
  EXPECT_EQ(explained["hidden_by"], json{"receiver.cnp_delay"});
  EXPECT_THAT(rocelab({"explain", "receiver.cnp_intervall"}).err,
              HasSubstr("did you mean receiver.cnp_interval?"));
  EXPECT_THAT(rocelab({"fabrik", "describe"}).err, HasSubstr("did you mean fabric?"));
}

TEST(ColourAndProgress, AreForATerminalAlone) {
  const Scratch scratch;
  const std::string line = shell_line(
      {program_path(), "localize", source_path("examples/slow-cnp.toml"), "--engine", "model"});
  const auto on_terminal = [&](const std::string& variables) {
    return execute({"env", "-u", "NO_COLOR", "TERM=xterm", "script", "-qc", variables + line,
                    "/dev/null"})
        .out;
  };
  EXPECT_THAT(
      on_terminal(""),
      testing::AllOf(HasSubstr("\033[1;31mVerdict: fault"),
                     testing::ContainsRegex("3 of [0-9]+, about [0-9]+ s left: measuring")));
  EXPECT_THAT(on_terminal("NO_COLOR=1 "), Not(HasSubstr("\033[1;")));
  const Finished piped = in_shell(scratch, line);
  EXPECT_THAT(piped.out + piped.err, Not(HasSubstr("\033")));
}

constexpr const char* endless =
    "play = 'sender'\nduration = '100s'\n[[flow]]\nmessages = 100000000\nmessage_size = '64KiB'\n";

/// Sends the signal once the capture has begun to fill.
Finished signalled(const Scratch& scratch, const std::string& signal) {
  return in_shell(
      scratch,
      "\"$0\" run " + scratch.write("long.toml", endless) + " --engine model --out out & " +
          "until [ -s out/tap.pcap.$!.part ] || ! kill -0 $!; do sleep 0.02; done; kill -" +
          signal + " $!; wait $!");
}

TEST(ARun, ThatIsInterruptedKeepsWhatItHad) {
  const Scratch scratch;
  EXPECT_EQ(signalled(scratch, "TERM").status, 3);
  const json result = json::parse(contents_of(scratch.path("out/result.json")));
  EXPECT_EQ(result["outcome"], "invalid");
  EXPECT_GT(result["totals"]["packets"], 0);
  const json capture = rocelab({"analyze", scratch.path("out/tap.pcap"), "--json"}).json();
  EXPECT_GE(capture["frames"], result["totals"]["packets"]);
  EXPECT_EQ(capture["warnings"], json::array());
}

TEST(EarlierFiles, OutlastAKillAndAFullDisk) {
  const Scratch scratch;
  const std::string run =
      "\"$0\" run " + source_path("examples/one-loss.toml") + " --engine model --out out";
  ASSERT_EQ(in_shell(scratch, run + " && cp -r out before").status, 0);
  const std::string compare = "diff -r -x '*.part' out before";
  ASSERT_EQ(signalled(scratch, "KILL").status, 128 + 9);
  EXPECT_EQ(in_shell(scratch, compare).status, 0);
  // A limit on files' sizes fails a write as a full disk does: for the capture, and then the page.
  for (const std::string& command : {std::string("\"$0\" run long.toml --engine model --out out"),
                                     std::string("\"$0\" fabric describe torus:4x4 --out out")}) {
    const Finished full = in_shell(scratch, "ulimit -f 100; " + command);
    EXPECT_EQ(full.status, 3) << command;
    EXPECT_THAT(full.err, HasSubstr("was not written"));
    EXPECT_EQ(in_shell(scratch, compare).status, 0) << command;
  }
}

TEST(ABench, AsPeopleTypeItGivesTheSameResult) {
  const Scratch scratch;
  const auto probe = [&](const std::string& text) {
    return rocelab({"probe", scratch.write("b.toml", text), "receiver.nak_delay", "--engine",
                    "model", "--json"});
  };
  const Finished clean =
      probe("[link]\nrate = '40Gbps'\n[receiver]\nmodel = 'reference'\nnak_delay = '4us'\n");
  ASSERT_EQ(clean.json()["traits"]["receiver.nak_delay"]["value"], 4000);
  EXPECT_EQ(probe("\xef\xbb\xbf[Link]\r\nRate = '40 Gb/s'\r\n[RECEIVER]\r\nModel = "
                  "'Reference'\r\nNAK_delay = '4 \u00b5s'\r\n")
                .out,
            clean.out);
  EXPECT_THAT(probe("[Receiver]\n\nNak_Delay = '4'\n").err,
              HasSubstr("b.toml:3: receiver.nak_delay: 4 has no unit"));
  EXPECT_THAT(probe("[receiver]\nnak_delay = '4us'\nNAK_DELAY = '5us'\n").err,
              HasSubstr("b.toml:3: NAK_DELAY is there twice"));
}

TEST(Dates, WithAMonthsNameAreRead) {
  for (const char* text : {"17-May-2023 11:00:58", "May 17, 2023 11:00:58 AM",
                           "Wednesday, 17 May 2023 at 11:00:58", "17. may 2023, 13:00:58+02:00"})
    EXPECT_EQ(fabric::parse_date(text), fabric::parse_date("2023-05-17 11:00:58")) << text;
  EXPECT_THAT(error_of([] { fabric::parse_date("17 Mai 2023 11:00"); }),
              HasSubstr("is not a time"));
}

}  // namespace
}  // namespace rocelab::test
