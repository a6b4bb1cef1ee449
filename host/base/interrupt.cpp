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
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the parent ignores, as nohup does, stays ignored.
    if (std::signal(signal, remember) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void interrupt() { remember(SIGINT); }

void throw_if_interrupted() {
  if (caught != 0) throw RunError("interrupted");
}

}  // namespace rocelab
