#include "workflows/sweep/axis.hpp"

#include "support/checks.hpp"
#include "workflows/sweep/sweep_result.hpp"

namespace rocelab::test {
namespace {

TEST(Axes, SpellOutListsAndRangesExactly) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"write, 'read' ,\"send\"", "write read send"},
      {"[3,26],[26]", "[3,26] [26]"},
      {"../a.json", "../a.json"},
      {"1..3,8", "1 2 3 8"},
      {"1..10:4", "1 5 9"},
      {"1..8:x1.5", "1 2 3 5 8"},
      {"0..0.3:0.1", "0 0.1 0.2 0.3"},
      {"1..2:0.5", "1 1.5 2"},
      {"512B..2KiB:x2", "512B 1KiB 2KiB"},
      {"1MiB..1048578B:1B", "1MiB 1048577B 1048578B"},
      {"0ns..1us:500ns,never", "0ns 500ns 1us never"},
      {"1ms..1.000001ms:0.5ns", "1ms 1000000.5ns 1000001ns"},
      {"25Gbps..100Gbps:x2", "25Gbps 50Gbps 100Gbps"},
      {"18446744073709551614..18446744073709551615", "18446744073709551614 18446744073709551615"}};
  for (const auto& [typed, values] : cases)
    EXPECT_EQ(join(parse_axis("key=" + typed).values, " "), values) << typed;
}

TEST(Axes, ThatMakeNoSenseAreRefused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"key", "needs a key and its values"},
      {"=1", "needs a key and its values"},
      {"key=1,,2", "empty value"},
      {"key=3..1", "swap the ends"},
      {"key=1..", "is not a number"},
      {"key=1..8us:x2", "not of one kind"},
      {"key=1us..8us", "needs a step or a factor"},
      {"key=1..8:0", "step of zero"},
      {"key=1..8:x1", "is not a factor"},
      {"key=1..8:xnan", "is not a factor"},
      {"key=0..8:x2", "a geometric range cannot start at zero"},
      {"key=0..18446744073709551615", "limit of 100000"}};
  for (const auto& [typed, message] : cases) {
    EXPECT_THAT(error_of([text = typed] { parse_axis(text); }), testing::HasSubstr(message))
        << typed;
  }
}

TEST(Csv, TextStaysOneCellOfText) {
  EXPECT_EQ(csv_text("go-back-n"), "go-back-n");
  for (const std::string formula : {"=1+1", "+1", "-1", "@A1"})
    EXPECT_EQ(csv_text(formula), "'" + formula);
  EXPECT_EQ(csv_text("\t=1"), "\"' =1\"");
  EXPECT_EQ(csv_text("a;=1"), "\"a;=1\"");
  EXPECT_EQ(csv_text("a,\"b\"\r\nc"), "\"a,\"\"b\"\"  c\"");
}

}  // namespace
}  // namespace rocelab::test
