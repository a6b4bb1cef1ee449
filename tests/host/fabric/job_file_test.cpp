#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <rapidcheck/gtest.h>

#include "fabric/formats/dates.hpp"
#include "fabric/ston/jobs.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;
using test::rocelab;
using test::Scratch;
using testing::HasSubstr;

std::string summary_of(const std::string& csv) {
  const Scratch scratch;
  Words jobs;
  for (const Submission& job : read_jobs(scratch.write("jobs.csv", csv)).jobs)
    jobs.push_back(
        fmt::format("{}:{}@{}+{}", job.id, job.gpus, job.submitted / 1ms, job.run / 1ms));
  return join(jobs, " ");
}

TEST(JobFiles, ReadAlikeHoweverTheyWereSaved) {
  for (const char* csv :
       {"job_id,gpu_num,submit_time,run_s\na,8,100,1.5\nb,1024,160,20\n",
        "\xef\xbb\xbfRun s;Job ID;GPU num;Submit time\r\n1,5;a;8;100\r\n;;;\r\n20;b;1024;160",
        "Jobs of May,,,\n\n\"job_id\",\"gpu_num\",\"submit_time\",\"run_s\",\n\"a\", 8.0 "
        ",1e2,1.5,\nb,\"1,024\",160,20,\n",
        "job_id\tgpu_num\tsubmit_time\tduration\trun_s\rb\t1024\t2023-05-17T13:01:00+02:"
        "00\t99\t20\ra\t8\t5/17/2023 11:00 AM\t1.5\t\r",
        "job_id,note,gpu_num,submit_time,start_time,end_time,duration\n"
        "a,\"two\nlines, \"\"quoted\"\"\",8,17.05.2023 11:00:00,2023-05-17 11:00:05Z,2023-05-17 "
        "11:00:06.5Z,7\n"
        "b,,1024,2023/05/17 11:01:00,2023-05-17 11:01:10+00:00,2023-05-17 11:01:30+00:00,30\n"})
    EXPECT_EQ(summary_of(csv), "a:8@0+1500 b:1024@60000+20000") << csv;
}

TEST(JobFiles, HaveTheirOddRowsCounted) {
  const Scratch scratch;
  const std::string path = scratch.write("jobs.csv",
                                         "job_id,gpu_num,submit_time,start_time,end_time\n"
                                         "late,8,50,50,60\ncpu,0,0,0,5\nqueued,8,1,,\nrunning,8,2,"
                                         "2,NaN\nearly,1,3,4,9\ntie,2,3,3,3\n");
  const json report = rocelab({"ston", "simulate", "--trace", path, "--json"}).json();
  EXPECT_EQ(report["jobs_finished"], 3);
  EXPECT_EQ(report["rows_skipped"],
            (json{{"no_gpu", 1}, {"no_start_time", 1}, {"no_run_time", 1}}));
  EXPECT_EQ(report["rows_unsorted"], 1);
  EXPECT_EQ(summary_of(test::contents_of(path)), "early:1@0+5000 tie:2@0+0 late:8@47000+10000");
}

TEST(JobFiles, ThatAreWrongAreRefusedWithTheLineAndLeaveTheLogAlone) {
  const Scratch scratch;
  const std::string log = scratch.write("log", "earlier");
  for (const auto& [row, message] :
       {std::pair{"b,4000,5,5", "jobs.csv:4: job b needs 4000 GPUs, and the cluster has 2432"},
        {"b,eight,5,5", "jobs.csv:4: gpu_num: \"eight\""},
        {"b,1.5,5,5", "jobs.csv:4: gpu_num: 1.5 is not a whole number"},
        {"b,8,5,-5", "jobs.csv:4: run_s"},
        {"b,8,,5", "jobs.csv:4: submit_time: is empty"},
        {"b,8,5", "jobs.csv:4: has 3 cells"},
        {"\"b,8,5,5", "jobs.csv:4: a quote is never closed"},
        {"a,8,5,5", "jobs.csv:4: job_id: \"a\" is also at"},
        {"b,8,2023-05-17 11:00:00,5", "jobs.csv:4: submit_time"}}) {
    const test::Finished finished = rocelab(
        {"ston", "simulate", "--events", log, "--trace",
         scratch.write("jobs.csv",
                       fmt::format("job_id,gpu_num,submit_time,run_s\na,8,0,5\n\n{}\n", row))});
    EXPECT_EQ(finished.status, 2) << row;
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
  EXPECT_EQ(test::contents_of(log), "earlier");
  EXPECT_THAT(error_of([] { summary_of("job_id,gpus,submit_time,run_s\n"); }),
              HasSubstr("no column named gpu_num"));
  EXPECT_THAT(error_of([] { summary_of("job_id;gpu_num;submit_time;run_s\na;1.024;0;1"); }),
              HasSubstr("could be thousands"));
  EXPECT_THAT(error_of([] { parse_date("06/02/2023 11:00"); }), HasSubstr("more than one order"));
}

RC_GTEST_PROP(Dates, ReadAsTheCLibraryWritesThem, ()) {
  const std::time_t moment = *rc::gen::resize(100, rc::gen::inRange<std::time_t>(0, 4'000'000'000));
  std::tm parts{};
  ::gmtime_r(&moment, &parts);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(),
                *rc::gen::element<const char*>("%F %T+00:00", "%FT%TZ", "%d.%m.%Y %T",
                                               "%Y/%m/%d %I:%M:%S %p"),
                &parts);
  RC_ASSERT(parse_date(text.data()) == std::chrono::seconds(moment));
}

}  // namespace
}  // namespace rocelab::fabric
