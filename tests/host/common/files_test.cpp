#include "common/files.hpp"

#include "support/checks.hpp"
#include "support/shell.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(TextFiles, ReadTheSameWithAMarkOrAsUtf16) {
  const Scratch scratch;
  EXPECT_EQ(read_text_file(scratch.write("marked",
                                         "\xef\xbb\xbf"
                                         "4\xc2\xb5s")),
            "4\xc2\xb5s");
  EXPECT_EQ(read_text_file(scratch.write("little", {"\xff\xfe"
                                                    "4\0\xb5\0s\0",
                                                    8})),
            "4\xc2\xb5s");
  EXPECT_EQ(read_text_file(scratch.write("big", {"\xfe\xff\0"
                                                 "4\0\xb5\0s",
                                                 8})),
            "4\xc2\xb5s");
}

TEST(TextFiles, ThatCannotBeReadAreNamed) {
  const Scratch scratch;
  EXPECT_THAT(error_of([&] { read_text_file(scratch.path("absent")); }), HasSubstr("absent"));
  EXPECT_THAT(error_of([&] { read_text_file(scratch.path("")); }), HasSubstr("directory"));
  EXPECT_THAT(error_of([] { read_text_file("/dev/zero"); }), HasSubstr("4"));
}

TEST(OutputFiles, AreWrittenWholeOrNotAtAll) {
  const Scratch scratch;
  const std::string path = scratch.write("result", "old");
  OutputFile(path).write("abandoned");
  EXPECT_EQ(contents_of(path), "old");
  EXPECT_THAT(scratch.names(), ElementsAre("result"));

  OutputFile file(path);
  file.write("new");
  EXPECT_EQ(contents_of(path), "old");
  file.commit();
  EXPECT_EQ(contents_of(path), "new");
}

TEST(OutputFiles, ReportAFullDisk) {
  OutputFile file("/dev/full");
  file.write("lost");
  EXPECT_THAT(error_of<RunError>([&] { file.commit(); }), HasSubstr("No space"));
}

TEST(ShellLines, GiveBackEachWordAsItWas) {
  const Words words{"a b", "$(false)", "it's", "", "*", "x\"y;", "\\n"};
  Words command{"printf", "[%s]"};
  command.insert(command.end(), words.begin(), words.end());
  EXPECT_EQ(execute(command).out, "[" + join(words, "][") + "]");
}

}  // namespace
}  // namespace rocelab::test
