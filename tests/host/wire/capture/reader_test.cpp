#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/captures.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

class CaptureFiles : public testing::Test {
 protected:
  /// Runs a shell command with the sample as $1, and returns the file that it printed.
  std::string made_by(const std::string& command, const std::string& name = "made") const {
    const Finished made =
        execute({"sh", "-c", "(" + command + ") > \"$2\"", "sh", sample, scratch.path(name)});
    EXPECT_EQ(made.status, 0) << command << made.err;
    return scratch.path(name);
  }

  Scratch scratch;
  std::string sample = softroce_capture("loss_write_middle.a");
  Frames frames = frames_of({sample});
};

TEST_F(CaptureFiles, GivesTheSameFramesInEveryFormatAndPacking) {
  ASSERT_EQ(frames.size(), 92U);
  for (const char* command :
       {"editcap -F pcapng $1 -", "editcap -F nsecpcap $1 -", "editcap -F modpcap $1 -",
        "editcap -F nsecpcap $1 - | editcap -F pcapng - -", "gzip -c $1", "zstd -c $1",
        "editcap -F pcapng $1 - | zstd -c", "head -c 999 $1 | gzip; tail -c +1000 $1 | gzip",
        "head -c 999 $1 | zstd; tail -c +1000 $1 | zstd",
        "editcap -F pcapng -r $1 - 1-40 | cat; editcap -F pcapng $1 - 1-40 | cat"})
    EXPECT_EQ(frames_of({made_by(command)}), frames) << command;
}

TEST_F(CaptureFiles, TakesTheOtherByteOrder) {
  Frame pcap;
  Frame pcapng;
  const auto words = [](Frame& file, std::initializer_list<std::uint64_t> values) {
    for (const std::uint64_t value : values) append_big_endian(file, value, 4);
  };
  words(pcap, {0xa1b2'3c4d, 0x2'0004, 0, 0, 65535, 0x2400'0001});
  words(pcapng, {0x0a0d'0d0a, 28, 0x1a2b'3c4d, 0x1'0000, ~0U, ~0U, 28});
  // Stamps in tenths of a microsecond, from the first frame's second on.
  const std::uint64_t second = frames.front().time / 1s;
  words(pcapng, {1, 40, 0x1'0000, 0, 0x9'0001, 7U << 24, 0xe'0008, 0, second, 40});
  for (const auto& [time, bytes] : frames) {
    words(pcap, {std::uint64_t(time / 1s), std::uint64_t((time % 1s).count()), bytes.size(),
                 bytes.size()});
    append(pcap, bytes);
    const std::size_t length = 32 + (bytes.size() + 3) / 4 * 4;
    words(pcapng, {6, length, 0, 0, (time.count() - second * 1'000'000'000) / 100, bytes.size(),
                   bytes.size()});
    append(pcapng, bytes);
    pcapng.resize((pcapng.size() + 3) / 4 * 4);
    words(pcapng, {length});
  }
  words(pcapng, {5, 36, 0, 0, 0, 0x5'0008, 0, 17, 36});
  EXPECT_EQ(frames_of({scratch.write("a", {pcap.begin(), pcap.end()})}), frames);
  EXPECT_EQ(frames_of({scratch.write("b", {pcapng.begin(), pcapng.end()})}), frames);
  EXPECT_EQ(analysis::analyze({scratch.path("b")}).capture.dropped_by_capturer, 17U);
}

TEST_F(CaptureFiles, TakesInterfacesOfUnlikeLinkTypesInOneFile) {
  made_by("editcap -C 14 -T rawip -t 5 $1 -", "raw");
  const analysis::Analysis found =
      analysis::analyze({made_by("mergecap -w - $1 " + scratch.path("raw"))});
  EXPECT_EQ(found.icrc.ok, 2 * 51U);
}

TEST_F(CaptureFiles, MergesFilesByTimeWhateverTheirOrder) {
  Frames odd;
  Frames even;
  for (std::size_t index = 0; index < frames.size(); ++index) {
    frames[index].time += index * 1ns;
    (index % 3 == 1 ? odd : even).push_back(frames[index]);
  }
  const Words paths{write_pcap(scratch.path("odd"), odd), write_pcap(scratch.path("even"), even)};
  EXPECT_EQ(frames_of(paths), frames);
  EXPECT_EQ(frames_of({paths[1], paths[0]}), frames);
}

TEST_F(CaptureFiles, TakesStandardInput) {
  const Finished piped =
      execute({"sh", "-c", R"(gzip -c "$1" | "$0" analyze - --json)", program_path(), sample});
  EXPECT_EQ(piped.out, rocelab({"analyze", sample, "--json"}).out);
}

TEST_F(CaptureFiles, AnalysesUpToACutAndWarns) {
  for (const char* command :
       {"head -c 30000 $1", "editcap -F pcapng $1 - | head -c 30000", "gzip -c $1 | head -c 2500",
        "zstd -c --target-compressed-block-size=1400 $1 | head -c 2500"}) {
    const std::string path = made_by(command);
    const Frames read = frames_of({path});
    ASSERT_THAT(read.size(), testing::AllOf(testing::Gt(5U), testing::Lt(frames.size())))
        << command;
    EXPECT_TRUE(std::equal(read.begin(), read.end(), frames.begin())) << command;
    const Finished finished = rocelab({"analyze", path, "--json"});
    EXPECT_LE(finished.status, 1);
    EXPECT_EQ(finished.json()["frames"], read.size());
    EXPECT_THAT(finished.err, HasSubstr("cut off")) << command;
  }
}

TEST_F(CaptureFiles, RefusesWhatIsNoCaptureWithTheReason) {
  for (const auto& [path, reason] : {std::pair{scratch.write("empty", ""), "is empty"},
                                     {scratch.write("text", "time,psn\n1,2\n"), "is not a capture"},
                                     {scratch.write("xz",
                                                    "\xfd"
                                                    "7zXZ"),
                                      "is compressed with xz"},
                                     {made_by("head -c 10 $1"), "cut off in its header"},
                                     {made_by("gzip < /dev/null", "nothing.gz"), "is empty"},
                                     {scratch.path("absent"), "No such file"},
                                     {scratch.path("."), "Is a directory"}}) {
    const Finished finished = rocelab({"analyze", sample, path});
    EXPECT_EQ(finished.status, 2) << path;
    EXPECT_THAT(finished.err, testing::AllOf(HasSubstr(path), HasSubstr(reason)));
    EXPECT_EQ(finished.out, "");
  }
}

RC_GTEST_FIXTURE_PROP(CaptureFiles, GivesAPrefixOfTheFramesWhereverTheFileEnds, ()) {
  const std::string whole = contents_of(sample);
  const Frame bytes(whole.begin(),
                    whole.begin() + *rc::gen::inRange<std::ptrdiff_t>(24, std::ssize(whole)));
  std::size_t count = 0;
  std::size_t taken = 24;
  const CaptureSummary reading =
      read_capture("cut", stream_of(bytes), [&](const CapturedFrame& frame) {
        RC_ASSERT(std::ranges::equal(frame.bytes, frames.at(count++).bytes));
        taken += 16 + frame.bytes.size();
      });
  RC_ASSERT(bytes.size() - taken < 16 + frames.at(count).bytes.size());
  RC_ASSERT(reading.warnings.size() == (taken < bytes.size() ? 1U : 0U));
}

}  // namespace
}  // namespace rocelab::test
