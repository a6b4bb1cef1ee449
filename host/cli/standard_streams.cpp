#include "cli/standard_streams.hpp"

#include <atomic>
#include <cstdio>

#include <fcntl.h>
#include <unistd.h>

namespace rocelab::cli {

void reserve_closed_streams() {
  // open() takes the lowest descriptor that is free.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0)
      ::open("/dev/null", descriptor == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

bool print_document(const std::string& document) {
  static std::atomic_flag printed;
  if (printed.test_and_set()) return true;
  return std::fputs(document.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
}

}  // namespace rocelab::cli
