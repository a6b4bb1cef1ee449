#include "sweep/sweep.hpp"

#include "base/interrupt.hpp"
#include "cli/invocation.hpp"
#include "cli/terminal.hpp"
#include "sweep/journal.hpp"
#include "sweep/sheet.hpp"

namespace rocelab::cli {
namespace {

namespace fs = std::filesystem;

constexpr int most_jobs = 1024;

Grid grid_of(Invocation& invocation) {
  if (invocation.flag("waves"))
    throw InputError("--waves: a sweep keeps no traces; trace one point with rocelab run");
  SweepRequest request{.scenario_path = invocation.operands().front(),
                       .bench_path = invocation.flag("bench"),
                       .engine = invocation.engine(),
                       .options = invocation.testbed_options()};
  for (const std::string& text : invocation.flags("vary")) {
    if (request.axes.emplace_back(parse_axis(text)).key == "seed" && invocation.flag("seed"))
      throw InputError("--seed and --vary seed both set the seed; keep one");
  }
  if (request.axes.empty())
    throw InputError("sweep needs something to vary; add, for example, --vary flow.qps=1,2,4");
  return Grid(std::move(request));
}

Crew crew_of(const Invocation& invocation, Ranks* ranks) {
  const std::optional<std::string> text = invocation.flag("jobs");
  if (!text) return {.ranks = ranks};
  const std::optional<Amount> jobs = amount_of(*text);
  if (!jobs || jobs->kind != Amount::Kind::whole || jobs->count < 1 || jobs->count > most_jobs)
    throw InputError("--jobs: is {}; use a whole number from 1 to {}", *text, most_jobs);
  return {static_cast<std::size_t>(jobs->count), ranks};
}

/// Where the progress towards a CSV file is kept, unless that is a pipe or a device.
std::optional<std::string> journal_path(const std::string& csv) {
  std::error_code ignored;
  if (fs::is_other(csv, ignored)) return {};
  return (fs::is_regular_file(csv, ignored) && fs::is_symlink(csv, ignored)
              ? fs::canonical(csv).string()
              : csv) +
         ".progress";
}

/// Fills in the rows that are empty. Returns whether a real device's point may go better next time.
bool measure(Sheet& sheet, const Crew& crew, Journal* journal) {
  std::vector<std::size_t> points;
  for (std::size_t point = 0; point < sheet.rows.size(); ++point) {
    if (sheet.rows[point].empty()) points.push_back(point);
  }
  Progress progress;
  std::size_t done = sheet.rows.size() - points.size();
  progress.show(done, sheet.rows.size(), "points");
  bool worth_repeating = false;
  run_points(sheet.grid, points, crew, [&](std::size_t point, Row row) {
    const std::string outcome = sheet.grid.live() ? outcome_of(row, sheet.grid) : "";
    if (outcome == not_run || outcome == name_of(Outcome::invalid)) {
      worth_repeating = true;
    } else if (journal != nullptr) {
      journal->add(point, row);
    }
    sheet.rows[point] = std::move(row);
    progress.show(++done, sheet.rows.size(), "points");
  });
  return worth_repeating;
}

/// A fault that was found stands, whatever became of other points.
Status status_of(const Sheet& sheet) {
  Status status = Status::done;
  for (const auto& [outcome, count] : count_outcomes(sheet)) {
    if (outcome == name_of(Outcome::incomplete) || outcome == name_of(Outcome::failed))
      return Status::fault;
    if (outcome != name_of(Outcome::complete)) status = Status::inconclusive;
  }
  return status;
}

void publish(const Sheet& sheet, const Words& csv_paths, Invocation& invocation) {
  const std::string csv = csv_paths.empty() ? "" : to_csv(sheet);
  for (const std::string& path : csv_paths) {
    OutputFile file(path);
    file.write(csv);
    file.commit();
  }
  invocation.open_result(sheet.grid.terms().at("engine"));
  invocation.report(sheet);
}

/// A sweep may be killed and resumed, and files that it had kept open would be left behind. So they
/// are only tried here, before the work.
void check_outputs(const Words& csv_paths, Invocation& invocation) {
  std::deque<OutputFile> trials;
  for (const std::string& path : csv_paths) {
    if (std::error_code ignored; !fs::is_other(path, ignored)) trials.emplace_back(path);
  }
  if (const auto path = invocation.out_path("result.json"))
    trials.emplace_back(*path, FileKind::result);
  if (const auto path = invocation.out_path("report.html")) trials.emplace_back(*path);
}

Status lead(Invocation& invocation, const Crew& crew) {
  const Grid grid = grid_of(invocation);
  const Words csv_paths = invocation.output_paths("sweep.csv", "output");
  check_outputs(csv_paths, invocation);
  Sheet sheet{grid, std::vector<Row>(grid.size())};
  if (!csv_paths.empty()) sheet.path = invocation.output_path("sweep.csv");
  require_orderly_stop();
  const bool resume = invocation.flag("resume").has_value();
  std::optional<Journal> journal;
  if (const auto path = sheet.path ? journal_path(*sheet.path) : std::nullopt) {
    sheet.rows = journal.emplace(*path, grid, resume).take_rows();
  } else if (resume) {
    throw InputError("--resume: progress is kept beside a file; add -o FILE or --out DIR");
  }
  if (!grid.rerouting().set.empty()) fmt::print(stderr, "{}", to_text(grid.rerouting()));

  const auto kept = [&] {
    if (!journal || journal->size() == 0) return std::string();
    return fmt::format("{} of {} points are kept in {}; add --resume to measure the rest",
                       journal->size(), grid.size(), journal->path());
  };
  try {
    const bool worth_repeating = measure(sheet, crew, journal ? &*journal : nullptr);
    publish(sheet, csv_paths, invocation);
    if (journal && !worth_repeating) journal->discard();
  } catch (const RunError& error) {
    if (kept().empty()) throw;
    throw RunError("{}; {}", error.what(), kept());
  }
  if (!kept().empty()) fmt::print(stderr, "{}\n", kept());
  return status_of(sheet);
}

Status sweep(Invocation& invocation) {
  const std::unique_ptr<Ranks> ranks = join_ranks();
  if (ranks) require_orderly_stop();
  if (!ranks || ranks->own() == 0) return lead(invocation, crew_of(invocation, ranks.get()));
  reporting_to_leader(*ranks,
                      [&] { serve_points(grid_of(invocation), crew_of(invocation, ranks.get())); });
  // The job's status is then the leader's.
  return Status::done;
}

}  // namespace

Command sweep_command() {
  return {
      .name = "sweep",
      .operands = "SCENARIO",
      .first_operand = "a scenario file",
      .summary = "Plays a scenario over a grid of values, to CSV.",
      .example =
          "rocelab sweep examples/one-loss.toml --vary flow.mtu=256..4096:x2 --vary "
          "receiver.nak_delay=2us,20us -o loss.csv",
      .flags = {{"bench", "BENCH", "the devices to play against; reference devices by default"},
                {.name = "vary",
                 .value_name = "KEY=LIST",
                 .help = "A,B,C or FROM..TO:STEP or FROM..TO:xFACTOR; once for each key",
                 .repeats = true},
                {"output", "FILE", "the CSV file; without it or --out, the CSV is printed", 'o'},
                {"jobs", "N", "how many simulated points run at once; one a core by default"},
                {"resume", "", "keep the points of an interrupted sweep, and measure the rest"}},
      .run = sweep};
}

}  // namespace rocelab::cli
