#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(BadInput, EndsWithStatusTwoAndItsCause) {
  const Scratch scratch;
  const std::string healthy = source_path("examples/healthy.toml");
  const std::string scenario = source_path("examples/one-loss.toml");
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "rocelab localize BENCH"},
      {{"localise", healthy}, "did you mean localize?"},
      {{"probe"}, "needs a bench file"},
      {{"probe", scratch.path("absent.toml")}, "No such file"},
      {{"probe", scratch.write("empty.toml", "")}, "has nothing to test"},
      {{"probe", scratch.write("key.toml", "[switch]\nlatncy = '1us'")}, "key.toml:2"},
      {{"probe", healthy, "receiver.ack"}, "is not a role or a trait"},
      {{"probe", healthy, "--jsno"}, "did you mean --json?"},
      {{"probe", healthy, "--seed", "x"}, "--seed: \"x\" is not valid"},
      {{"probe", healthy, "--engine", "rlt"}, "use rtl, model"},
      {{"probe", scenario}, "is not a table of a bench"},
      {{"run", healthy}, "is not a key of a scenario"},
      {{"run", scenario, "--tap", scratch.path("no/folder.pcap")}, "no/folder.pcap"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Finished finished = rocelab(arguments);
    EXPECT_EQ(finished.status, 2) << cause;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(finished.out, "");
  }
}

TEST(BadInput, IsStillOneJsonDocument) {
  const Finished finished = rocelab({"probe", "absent-\xff.toml", "--json"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.json()["error"].get<std::string>(), HasSubstr("absent-"));
}

TEST(FailedRuns, LeaveEarlierOutputsAlone) {
  const Scratch scratch;
  const std::string tap = scratch.write("tap.pcap", "earlier");
  const Finished finished =
      rocelab({"run", source_path("examples/one-loss.toml"), "--tap", tap, "--engine", "xrt"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_EQ(contents_of(tap), "earlier");
  EXPECT_THAT(scratch.names(), ElementsAre("tap.pcap"));
}

}  // namespace
}  // namespace rocelab::test
