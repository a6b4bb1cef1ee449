#include "base/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "base/error.hpp"

namespace rocelab {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<int> caught = 0;

void remember(int signal) { caught = signal; }

}  // namespace

void catch_interrupts() {
  // A write past the limit of a file's size then fails, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the parent ignores, as nohup does, stays ignored.
    if (std::signal(signal, remember) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void interrupt() { remember(SIGINT); }

bool is_interrupted() { return caught != 0; }

void throw_if_interrupted() {
  if (is_interrupted()) throw RunError("interrupted");
}

}  // namespace rocelab
