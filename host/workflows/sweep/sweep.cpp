#include "workflows/sweep/sweep.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>
#include <sched.h>

#include "common/interrupt.hpp"
#include "workflows/sweep/workers.hpp"

namespace rocelab {
namespace {

using MessageKind = Ranks::Message::Kind;

/// How often to check for MPI messages. They are polled, because a message cannot wake a thread
/// that waits for Workers, and because blocking MPI calls keep a core busy.
constexpr std::chrono::milliseconds poll_interval = 1ms;
constexpr std::chrono::milliseconds interrupt_check_interval = 50ms;

/// How many points this process runs at once: `--jobs`, or else its share of the machine's cores.
std::size_t jobs_of(const Parallelism& parallel) {
  if (parallel.jobs) return *parallel.jobs;
  const std::size_t local_ranks = parallel.ranks != nullptr ? parallel.ranks->local_count() : 1;
  const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  const std::size_t cores_per_rank = (cores + local_ranks - 1) / local_ranks;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return cores_per_rank;
  return std::min<std::size_t>(cores_per_rank, CPU_COUNT(&allowed));
}

/// Receives a message if there is one, and rethrows a follower's error.
std::optional<Ranks::Message> receive_from_follower(Ranks& ranks) {
  std::optional<Ranks::Message> message = ranks.receive();
  if (message && message->kind == MessageKind::input_error)
    throw InputError("rank {}: {}", message->rank, message->text);
  if (message && message->kind == MessageKind::run_error)
    throw RunError("rank {}: {}", message->rank, message->text);
  return message;
}

/// Waits until every follower is ready, and checks that it has the same sweep. Returns how many
/// points each rank runs at once.
std::vector<std::size_t> gather_job_counts(const Grid& grid, const Parallelism& parallel) {
  if (grid.uses_hardware() && (parallel.ranks != nullptr || parallel.jobs > 1))
    throw InputError("real devices run one point at a time; use neither --jobs nor mpirun");
  std::vector<std::size_t> jobs(parallel.ranks != nullptr ? parallel.ranks->count() : 1);
  jobs.front() = grid.uses_hardware() ? 1 : jobs_of(parallel);
  for (std::size_t ready = 1; ready < jobs.size();) {
    throw_if_interrupted();
    const std::optional<Ranks::Message> message = receive_from_follower(*parallel.ranks);
    if (!message) {
      std::this_thread::sleep_for(poll_interval);
      continue;
    }
    const Words changed =
        differences(grid.identity(), nlohmann::json::parse(message->text).get<SweepIdentity>());
    if (!changed.empty()) {
      throw InputError("rank {} has another {}; give every machine the same files and program",
                       message->rank, join(changed, " and "));
    }
    jobs.at(message->rank) = message->number;
    ++ready;
  }
  return jobs;
}

/// Returns a queue of ranks, in which each rank appears once for every point that it can run at
/// once (`jobs[rank]`). The ranks are interleaved, so that even a small grid is spread over all of
/// them.
std::deque<std::size_t> slots_of(const std::vector<std::size_t>& jobs) {
  std::deque<std::size_t> slots;
  const std::size_t max_jobs = std::ranges::max(jobs);
  for (std::size_t job = 0; job < max_jobs; ++job) {
    for (std::size_t rank = 0; rank < jobs.size(); ++rank) {
      if (job < jobs[rank]) slots.push_back(rank);
    }
  }
  return slots;
}

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  // The variables that Open MPI, MPICH and srun set. A plain command in a batch script has none of
  // them.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    if (text == nullptr) continue;
    const std::size_t count = std::strtoul(text, nullptr, 10);
    return count > 1 ? Ranks::join(count) : nullptr;
  }
  return nullptr;
}

void run_points(const Grid& grid, const std::vector<std::size_t>& points,
                const Parallelism& parallel, const std::function<void(std::size_t, Row)>& on_row) {
  std::deque<std::size_t> free_slots = slots_of(gather_job_counts(grid, parallel));
  Workers workers(grid);
  std::size_t started = 0;
  std::size_t ended = 0;
  const auto finish_point = [&](std::size_t rank, std::size_t point, Row row) {
    on_row(point, std::move(row));
    free_slots.push_back(rank);
    ++ended;
  };
  while (ended < points.size()) {
    throw_if_interrupted();
    for (; !free_slots.empty() && started < points.size(); free_slots.pop_front()) {
      if (free_slots.front() == 0) {
        workers.start(points[started++]);
      } else {
        parallel.ranks->send({MessageKind::point, free_slots.front(), points[started++]});
      }
    }
    const auto timeout = parallel.ranks != nullptr ? poll_interval : interrupt_check_interval;
    for (auto done = workers.take(timeout); done; done = workers.take({}))
      finish_point(0, done->point, std::move(done->row));
    if (parallel.ranks == nullptr) continue;
    while (auto message = receive_from_follower(*parallel.ranks))
      finish_point(message->rank, message->number, std::move(message->text));
  }
}

void serve_points(const Grid& grid, const Parallelism& parallel) {
  parallel.ranks->send(
      {MessageKind::ready, 0, jobs_of(parallel), nlohmann::json(grid.identity()).dump()});
  Workers workers(grid);
  for (;;) {
    throw_if_interrupted();
    while (const auto message = parallel.ranks->receive()) {
      if (message->kind == MessageKind::shutdown) return;
      workers.start(message->number);
    }
    if (const auto done = workers.take(poll_interval))
      parallel.ranks->send({MessageKind::row, 0, done->point, done->row});
  }
}

void run_and_report_errors(Ranks& ranks, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    ranks.send({.kind = MessageKind::input_error, .text = error.what()});
  } catch (const std::exception& error) {
    ranks.send({.kind = MessageKind::run_error, .text = error.what()});
  }
}

}  // namespace rocelab
