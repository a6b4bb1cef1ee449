#include "common/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include <semaphore.h>

#include "common/error.hpp"
#include "common/temporary_path.hpp"

namespace rocelab {
namespace {

using SteadyTime = std::chrono::steady_clock::time_point;

// These are global because a signal handler has no other way to reach them.
std::atomic<SteadyTime> first_interrupt{};
sem_t signal_received;

std::mutex forced_exit_mutex;
bool forced_exit_cancelled = false;
thread_local int uninterruptible_scopes = 0;

void on_signal(int /*signal*/) {
  interrupt();
  ::sem_post(&signal_received);
}

void force_exit_after_signal(const std::function<int()>& before_exit) {
  while (::sem_wait(&signal_received) != 0) continue;  // NOLINT(readability-redundant-control-flow)
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const std::scoped_lock lock(forced_exit_mutex);
  if (forced_exit_cancelled) return;
  TemporaryPath::remove_all();
  std::_Exit(before_exit());
}

}  // namespace

void catch_interrupts(std::function<int()> before_exit) {
  ::sem_init(&signal_received, 0, 0);
  std::thread(force_exit_after_signal, std::move(before_exit)).detach();
  // Make a write past the file size limit fail as on a full disk, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the parent ignores, as nohup does, stays ignored.
    if (std::signal(signal, on_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void require_orderly_stop() {
  const std::scoped_lock lock(forced_exit_mutex);
  forced_exit_cancelled = true;
}

void interrupt() {
  SteadyTime none{};
  first_interrupt.compare_exchange_strong(none, std::chrono::steady_clock::now());
}

bool is_interrupted() { return first_interrupt.load() != SteadyTime(); }

void throw_if_interrupted() {
  if (is_interrupted() && uninterruptible_scopes == 0) throw RunError("interrupted");
}

std::optional<SteadyTime> interrupted_at() {
  return is_interrupted() ? std::optional(first_interrupt.load()) : std::nullopt;
}

Uninterruptible::Uninterruptible() { ++uninterruptible_scopes; }
Uninterruptible::~Uninterruptible() { --uninterruptible_scopes; }

}  // namespace rocelab
