#include "sweep/sweep.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>
#include <sched.h>

#include "base/interrupt.hpp"
#include "sweep/workers.hpp"

namespace rocelab {
namespace {

using MessageKind = Ranks::Message::Kind;

/// MPI cannot wake a thread that waits for Workers, and its own waits keep a core busy.
constexpr std::chrono::milliseconds between_polls = 1ms;
constexpr std::chrono::milliseconds between_interrupt_checks = 50ms;

std::size_t jobs_of(const Crew& crew) {
  if (crew.jobs) return *crew.jobs;
  const std::size_t sharers = crew.ranks != nullptr ? crew.ranks->local_count() : 1;
  const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  const std::size_t share = (cores + sharers - 1) / sharers;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return share;
  return std::min<std::size_t>(share, CPU_COUNT(&allowed));
}

/// Throws a follower's error as its own.
std::optional<Ranks::Message> hear_follower(Ranks& ranks) {
  std::optional<Ranks::Message> message = ranks.receive();
  if (message && message->kind == MessageKind::refusal)
    throw InputError("rank {}: {}", message->rank, message->text);
  if (message && message->kind == MessageKind::failure)
    throw RunError("rank {}: {}", message->rank, message->text);
  return message;
}

/// How many points each rank runs at once.
std::vector<std::size_t> muster(const Grid& grid, const Crew& crew) {
  if (grid.live() && (crew.ranks != nullptr || crew.jobs > 1))
    throw InputError("real devices run one point at a time; use neither --jobs nor mpirun");
  std::vector<std::size_t> jobs(crew.ranks != nullptr ? crew.ranks->count() : 1);
  jobs.front() = grid.live() ? 1 : jobs_of(crew);
  for (std::size_t ready = 1; ready < jobs.size();) {
    throw_if_interrupted();
    const std::optional<Ranks::Message> message = hear_follower(*crew.ranks);
    if (!message) {
      std::this_thread::sleep_for(between_polls);
      continue;
    }
    const Words changed =
        differences(grid.terms(), nlohmann::json::parse(message->text).get<Terms>());
    if (!changed.empty()) {
      throw InputError("rank {} has another {}; give every machine the same files and program",
                       message->rank, join(changed, " and "));
    }
    jobs.at(message->rank) = message->number;
    ++ready;
  }
  return jobs;
}

/// A rank's number for each of its jobs, interleaved so that a small grid is spread out too.
std::deque<std::size_t> slots_of(const std::vector<std::size_t>& jobs) {
  std::deque<std::size_t> slots;
  const std::size_t most = std::ranges::max(jobs);
  for (std::size_t job = 0; job < most; ++job) {
    for (std::size_t rank = 0; rank < jobs.size(); ++rank) {
      if (job < jobs[rank]) slots.push_back(rank);
    }
  }
  return slots;
}

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  // Open MPI's, MPICH's and srun's. A plain command in a batch script has none of them.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    if (text == nullptr) continue;
    const std::size_t count = std::strtoul(text, nullptr, 10);
    return count > 1 ? Ranks::join(count) : nullptr;
  }
  return nullptr;
}

void run_points(const Grid& grid, const std::vector<std::size_t>& points, const Crew& crew,
                const std::function<void(std::size_t, Row)>& keep) {
  std::deque<std::size_t> free = slots_of(muster(grid, crew));
  Workers workers(grid);
  std::size_t started = 0;
  std::size_t ended = 0;
  const auto end = [&](std::size_t rank, std::size_t point, Row row) {
    keep(point, std::move(row));
    free.push_back(rank);
    ++ended;
  };
  while (ended < points.size()) {
    throw_if_interrupted();
    for (; !free.empty() && started < points.size(); free.pop_front()) {
      if (free.front() == 0) {
        workers.start(points[started++]);
      } else {
        crew.ranks->send({MessageKind::point, free.front(), points[started++]});
      }
    }
    const auto patience = crew.ranks != nullptr ? between_polls : between_interrupt_checks;
    for (auto done = workers.take(patience); done; done = workers.take({}))
      end(0, done->point, std::move(done->row));
    if (crew.ranks == nullptr) continue;
    while (auto message = hear_follower(*crew.ranks))
      end(message->rank, message->number, std::move(message->text));
  }
}

void serve_points(const Grid& grid, const Crew& crew) {
  crew.ranks->send({MessageKind::ready, 0, jobs_of(crew), nlohmann::json(grid.terms()).dump()});
  Workers workers(grid);
  for (;;) {
    throw_if_interrupted();
    while (const auto message = crew.ranks->receive()) {
      if (message->kind == MessageKind::farewell) return;
      workers.start(message->number);
    }
    if (const auto done = workers.take(between_polls))
      crew.ranks->send({MessageKind::row, 0, done->point, done->row});
  }
}

void reporting_to_leader(Ranks& ranks, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    ranks.send({.kind = MessageKind::refusal, .text = error.what()});
  } catch (const std::exception& error) {
    ranks.send({.kind = MessageKind::failure, .text = error.what()});
  }
}

}  // namespace rocelab
