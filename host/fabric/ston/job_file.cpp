#include <algorithm>
#include <cmath>
#include <filesystem>
#include <unordered_map>

#include "fabric/formats/csv_reader.hpp"
#include "fabric/formats/dates.hpp"
#include "fabric/formats/formats.hpp"
#include "fabric/ston/jobs.hpp"

namespace rocelab::fabric {
namespace {

std::optional<TraceTime> seconds_in(const CsvRow& row, std::string_view column, double max) {
  const std::optional<double> seconds = row.number(column, 0, max);
  if (!seconds) return {};
  // Round to microseconds, which is all the precision that a double has for seconds since 1970.
  return std::chrono::microseconds(std::llround(*seconds * 1e6));
}

/// Converts the rows of a job trace to Submissions, and counts the rows that it skips.
class JobReader {
 public:
  explicit JobReader(JobList& list) : list_(list) {}

  void add_row(const CsvRow& row) {
    constexpr std::size_t max_jobs = 2'000'000;
    if (!row.has_column("run_s") && !row.has_column("duration") &&
        !(row.has_column("start_time") && row.has_column("end_time"))) {
      throw InputError(
          "{}: the table has no run time; add a column run_s, in seconds, or start_time and "
          "end_time",
          row.place());
    }
    const auto gpus =
        static_cast<std::uint32_t>(row.required("gpu_num", row.whole("gpu_num", 1'000'000'000)));
    const TraceTime submitted = row.required("submit_time", time_in(row, "submit_time"));
    const std::optional<TraceTime> started = time_in(row, "start_time");
    if (gpus == 0 || (row.has_column("start_time") && !started)) {
      ++(gpus == 0 ? list_.without_gpus : list_.never_started);
      return;
    }
    const std::optional<TraceTime> run = run_time(row, started);
    if (!run) {
      ++list_.without_run_time;
      return;
    }
    const std::string id = row.required("job_id", row.text("job_id"));
    if (const auto [first, is_new] = index_by_id_.try_emplace(id, list_.jobs.size()); !is_new)
      row.refuse("job_id", fmt::format("\"{}\" is also at {}; give each job a unique id", id,
                                       list_.jobs[first->second].place));
    if (list_.jobs.size() == max_jobs)
      row.refuse("job_id", fmt::format("is past the limit of {} jobs; use fewer", max_jobs));
    list_.unsorted += !list_.jobs.empty() && submitted < list_.jobs.back().submitted ? 1 : 0;
    list_.jobs.push_back({id, gpus, submitted, *run, row.place()});
  }

 private:
  std::optional<TraceTime> time_in(const CsvRow& row, std::string_view column) {
    const std::optional<std::string> text = row.text(column);
    if (!text) return {};
    const bool is_date =
        text->find_first_of(":/") != std::string::npos || std::ranges::count(*text, '-') > 1;
    if (is_date != uses_dates_.value_or(is_date))
      row.refuse(
          column,
          fmt::format("\"{}\" mixes dates and seconds with earlier times; use one form", *text));
    uses_dates_ = is_date;
    // The limit is about the year 2190, in seconds since 1970.
    if (!is_date) return seconds_in(row, column, 7e9);
    return at_place(fmt::format("{}: {}", row.place(), column), [&] { return parse_date(*text); });
  }

  /// Prefers end_time minus start_time, then run_s, then duration. In the Kalos trace, duration
  /// includes the time spent queueing.
  std::optional<TraceTime> run_time(const CsvRow& row, std::optional<TraceTime> started) {
    constexpr double ten_years_s = 3.2e8;
    if (const std::optional<TraceTime> ended = time_in(row, "end_time"); started && ended) {
      if (*ended < *started)
        row.refuse("end_time", "is before start_time; correct it, or remove the row");
      return *ended - *started;
    }
    const std::optional<TraceTime> run = seconds_in(row, "run_s", ten_years_s);
    return run ? run : seconds_in(row, "duration", ten_years_s);
  }

  JobList& list_;
  std::unordered_map<std::string, std::size_t> index_by_id_;
  /// Whether the file's times are dates rather than seconds. Empty until the first time is read.
  std::optional<bool> uses_dates_;
};

}  // namespace

JobList read_jobs(const std::string& path) {
  JobList list{std::filesystem::path(path).filename().string()};
  JobReader reader(list);
  read_csv(path, read_source(path).text, {"job_id", "gpu_num", "submit_time"},
           [&](const CsvRow& row) { reader.add_row(row); });
  if (list.jobs.empty())
    throw InputError("{}: has no job that ran on a GPU; check that it is the right file", path);
  std::ranges::stable_sort(list.jobs, {}, &Submission::submitted);
  const TraceTime first = list.jobs.front().submitted;
  for (Submission& job : list.jobs) job.submitted -= first;
  return list;
}

}  // namespace rocelab::fabric
