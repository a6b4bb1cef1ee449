#include "common/command/terminal.hpp"
#include "common/interrupt.hpp"
#include "workflows/commands.hpp"
#include "workflows/common/tester_context.hpp"
#include "workflows/scenario/command/run_document.hpp"
#include "workflows/scenario/result_json.hpp"
#include "workflows/sweep/command/sweep_document.hpp"
#include "workflows/sweep/journal.hpp"
#include "workflows/sweep/sweep.hpp"

namespace rocelab::cli {
namespace {

namespace fs = std::filesystem;

Grid grid_of(TesterContext& tester) {
  const Invocation& invocation = tester.invocation();
  if (invocation.flag("waves"))
    throw InputError("--waves: a sweep keeps no traces; trace one point with rocelab run");
  SweepRequest request{.scenario_path = invocation.operands().front(),
                       .bench_path = invocation.flag("bench"),
                       .engine = tester.engine(),
                       .options = tester.testbed_options()};
  for (const std::string& text : invocation.flags("vary")) {
    if (request.axes.emplace_back(parse_axis(text)).key == "seed" && invocation.flag("seed"))
      throw InputError("--seed and --vary seed both set the seed; keep one");
  }
  if (request.axes.empty())
    throw InputError("sweep needs something to vary; add, for example, --vary flow.qps=1,2,4");
  return Grid(std::move(request));
}

Parallelism parallelism_of(const Invocation& invocation, Ranks* ranks) {
  return {invocation.count("jobs", 1, 1024), ranks};
}

/// The path of the journal, beside the CSV file. Empty if the CSV goes to a pipe or a device.
std::optional<std::string> journal_path(const std::string& csv) {
  std::error_code ignored;
  if (fs::is_other(csv, ignored)) return {};
  return (fs::is_regular_file(csv, ignored) && fs::is_symlink(csv, ignored)
              ? fs::canonical(csv).string()
              : csv) +
         ".progress";
}

/// Measures the points that have no row yet. Returns whether a point on a real device was invalid
/// or could not run. Such a point stays out of the journal, so that --resume tries it again.
bool measure_points(SweepResult& sweep_result, const Parallelism& parallelism, Journal* journal) {
  std::vector<std::size_t> points;
  for (std::size_t point = 0; point < sweep_result.rows.size(); ++point) {
    if (sweep_result.rows[point].empty()) points.push_back(point);
  }
  Progress progress;
  std::size_t done = sweep_result.rows.size() - points.size();
  progress.show(done, sweep_result.rows.size(), "points");
  bool has_points_to_retry = false;
  run_points(sweep_result.grid, points, parallelism, [&](std::size_t point, Row row) {
    const std::string outcome =
        sweep_result.grid.uses_hardware() ? outcome_of(row, sweep_result.grid) : "";
    if (outcome == not_run || outcome == name_of(Outcome::invalid)) {
      has_points_to_retry = true;
    } else if (journal != nullptr) {
      journal->add(point, row);
    }
    sweep_result.rows[point] = std::move(row);
    progress.show(++done, sweep_result.rows.size(), "points");
  });
  return has_points_to_retry;
}

Status publish_csv(const SweepResult& sweep_result, const Words& csv_paths, TesterContext& tester) {
  const std::string csv = csv_paths.empty() ? "" : to_csv(sweep_result);
  for (const std::string& path : csv_paths) {
    OutputFile file(path);
    file.write(csv);
    file.commit();
  }
  Provenance provenance = tester.provenance();
  provenance.engine = sweep_result.grid.identity().at("engine");
  return tester.publish(document_of(sweep_result, provenance, tester.invocation().wants_page()));
}

/// Checks that the outputs can be written, without keeping them open: a sweep that is killed would
/// leave their temporary files behind.
void check_outputs(const Words& csv_paths, Invocation& invocation) {
  std::deque<OutputFile> files;
  for (const std::string& path : csv_paths) {
    if (std::error_code ignored; !fs::is_other(path, ignored)) files.emplace_back(path);
  }
  if (const auto path = invocation.out_path("result.json"))
    files.emplace_back(*path, FileKind::result);
  if (const auto path = invocation.out_path("report.html")) files.emplace_back(*path);
}

/// Runs the sweep in the only process, or in MPI rank 0.
Status lead_sweep(TesterContext& tester, const Parallelism& parallelism) {
  Invocation& invocation = tester.invocation();
  const Grid grid = grid_of(tester);
  const Words csv_paths = invocation.output_paths("sweep.csv", "output");
  check_outputs(csv_paths, invocation);
  SweepResult sweep_result{grid, std::vector<Row>(grid.size())};
  if (!csv_paths.empty()) sweep_result.path = invocation.output_path("sweep.csv");
  require_orderly_stop();
  const bool resume = invocation.flag("resume").has_value();
  std::optional<Journal> journal;
  if (const auto path = sweep_result.path ? journal_path(*sweep_result.path) : std::nullopt) {
    sweep_result.rows = journal.emplace(*path, grid, resume).take_rows();
  } else if (resume) {
    throw InputError("--resume: progress is kept beside a file; add -o FILE or --out DIR");
  }
  announce_rerouting(grid.rerouting());

  const auto resume_hint = [&] {
    if (!journal || journal->size() == 0) return std::string();
    return fmt::format("{} of {} points are kept in {}; add --resume to measure the rest",
                       journal->size(), grid.size(), journal->path());
  };
  try {
    const bool has_points_to_retry =
        measure_points(sweep_result, parallelism, journal ? &*journal : nullptr);
    const Status status = publish_csv(sweep_result, csv_paths, tester);
    if (journal && !has_points_to_retry) journal->discard();
    if (!resume_hint().empty()) fmt::print(stderr, "{}\n", resume_hint());
    return status;
  } catch (const RunError& error) {
    if (resume_hint().empty()) throw;
    throw RunError("{}; {}", error.what(), resume_hint());
  }
}

Status run_sweep(Invocation& invocation) {
  TesterContext tester(invocation);
  const std::unique_ptr<Ranks> ranks = join_ranks();
  if (ranks) require_orderly_stop();
  if (!ranks || ranks->own_rank() == 0)
    return lead_sweep(tester, parallelism_of(invocation, ranks.get()));
  run_and_report_errors(
      *ranks, [&] { serve_points(grid_of(tester), parallelism_of(invocation, ranks.get())); });
  // The MPI job's exit status is that of rank 0.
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
      .run = run_sweep};
}

}  // namespace rocelab::cli
