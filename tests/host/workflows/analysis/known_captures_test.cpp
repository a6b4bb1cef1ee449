#include <fstream>

#include "support/captures.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;

/// The columns of an expected.tsv, in its order.
std::vector<std::uint64_t> row_of(const analysis::Analysis& found) {
  const analysis::Counts& totals = found.totals;
  return {found.frames,         found.roce_frames,    found.icrc.ok,   found.icrc.bad,
          totals.retransmitted, totals.sequence_naks, totals.rnr_naks, totals.cnps};
}

void check_capture(const std::string& path, std::vector<std::uint64_t> wanted) {
  const Scratch scratch;
  const analysis::Analysis found = analysis::analyze({path});
  EXPECT_EQ(row_of(found), wanted);
  EXPECT_EQ(found.totals.missed_by_capture + found.capture.doubled, 0U);
  EXPECT_EQ(found.findings.empty(), found.totals.retransmitted == 0)
      << join(findings_of(found), ", ");

  // Aligning a capture of one tap must change nothing.
  const analysis::Analysis aligned = analysis_of(frames_of({path}));
  EXPECT_EQ(row_of(aligned), wanted);
  EXPECT_EQ(findings_of(aligned), findings_of(found));
  EXPECT_EQ(aligned.warnings, found.warnings);

  const std::string other = scratch.path("other");
  ASSERT_EQ(
      execute({"sh", "-c", R"(editcap -F nsecpcap "$0" - | editcap -F pcapng - "$1")", path, other})
          .status,
      0);
  EXPECT_EQ(row_of(analysis::analyze({other})), wanted);

  ASSERT_EQ(execute({"editcap", "-s", "128", path, other}).status, 0);
  const analysis::Analysis cut = analysis::analyze({other});
  const auto is_cut = [](const Stamped& frame) {
    return frame.bytes.size() > 128 && parse_frame(frame.bytes);
  };
  EXPECT_EQ(cut.icrc.unchecked, std::ranges::count_if(frames_of({path}), is_cut));
  wanted[2] -= cut.icrc.unchecked;
  EXPECT_EQ(row_of(cut), wanted);
  EXPECT_EQ(findings_of(cut), findings_of(found));
  EXPECT_EQ(cut.totals.missed_by_capture, 0U);
}

void check_folder(const std::string& folder, std::size_t files) {
  std::ifstream table(folder + "/expected.tsv");
  std::string file;
  std::getline(table, file);
  std::size_t count = 0;
  for (; table >> file; ++count) {
    SCOPED_TRACE(file);
    std::vector<std::uint64_t> wanted(8);
    for (std::uint64_t& value : wanted) table >> value;
    check_capture(std::filesystem::path(folder) / file, wanted);
  }
  EXPECT_GE(count, files);
}

TEST(KnownCaptures, OfSoftRoceGiveTheirCounts) {
  check_folder(source_path("tests/data/softroce"), 12);
}

TEST(KnownCaptures, OfOthersGiveTheirCounts) {
  const std::string folder = source_path("../shared/data/captures");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is absent";
  check_folder(folder, 40);
}

TEST(KnownCaptures, ShowWhereEachPacketWasLostAndHowItCameBack) {
  for (const auto& [name, wanted] :
       {std::pair{"loss_write_middle.a", Words{"loss after", "nak_recovery"}},
        {"loss_write_middle.b", Words{"loss before", "nak_recovery"}},
        {"loss_write_last.a", Words{"loss after", "timeout_recovery"}},
        {"loss_read_response.b", Words{"loss after", "read_recovery"}},
        {"rnr_nak", Words{"rnr"}}})
    EXPECT_EQ(findings_of(analysis::analyze({softroce_capture(name)})), wanted) << name;
}

TEST(KnownCaptures, ArePairedByTheirExchangeOrElseByPsns) {
  using enum analysis::Pairing;
  for (const auto& [name, by, count] : {std::tuple{"read_bw", perftest, 1U},
                                        {"write_bw_cm", cm, 2U},
                                        {"write_lat", perftest, 1U},
                                        {"rping", cm, 1U}}) {
    Frames frames = frames_of({softroce_capture(name)});
    const std::vector<analysis::Connection> told = analysis_of(frames).connections;
    std::erase_if(frames, [](const Stamped& frame) {
      return !parse_frame(frame.bytes) || frame.packet().is_management();
    });
    const std::vector<analysis::Connection> inferred = analysis_of(frames).connections;
    ASSERT_EQ(told.size(), count) << name;
    ASSERT_EQ(inferred.size(), count) << name;
    for (std::size_t index = 0; index < count; ++index) {
      EXPECT_EQ(told[index].pairing, by) << name;
      EXPECT_EQ(inferred[index].pairing, psn) << name;
      EXPECT_EQ(inferred[index].frames, told[index].frames) << name;
    }
  }
}

TEST(KnownCaptures, HaveFiltersThatShowTheirFramesInWireshark) {
  const Scratch scratch;
  const std::string storm = tap_of(
      scratch,
      "play = 'receiver'\nflow = [{ip = 6, qps = 2, messages = 8}]\n"
      "event = [{action = 'pause', at = '20us', length = '3ms'}, {action = 'drop', packet = 9}]");
  for (const std::string& path : {softroce_capture("loss_write_middle.b"), storm}) {
    const Finished finished = rocelab({"analyze", path, "--json"});
    EXPECT_EQ(finished.status, 1);
    const json findings = finished.json()["findings"];
    ASSERT_GE(findings.size(), 2U);
    for (const json& finding : findings) {
      const std::string shown = "\n" + execute({"tshark", "-r", path, "-Y", finding["filter"], "-T",
                                                "fields", "-e", "frame.number"})
                                           .out;
      for (const json& frame : finding["frames"])
        EXPECT_THAT(shown, testing::HasSubstr("\n" + frame.dump() + "\n")) << finding;
    }
  }
}

}  // namespace
}  // namespace rocelab::test
