#include "engine/dpdk/cores.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include <sched.h>

namespace rocelab {

Cores allowed_cores() {
  cpu_set_t set{};
  if (::sched_getaffinity(0, sizeof set, &set) != 0) return {0};
  Cores cores;
  for (unsigned core = 0; core < max_cores; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

bool pin_to(const Cores& cores) {
  cpu_set_t set{};
  for (const unsigned core : cores) CPU_SET(core, &set);
  return ::sched_setaffinity(0, sizeof set, &set) == 0;
}

std::string read_attribute(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

Cores parse_cores(const std::string& list) {
  Cores cores;
  std::istringstream text(list);
  for (unsigned first = 0; text >> first; text.ignore()) {
    unsigned last = first;
    if (text.peek() == '-') text.ignore() >> last;
    while (first <= std::min(last, max_cores - 1)) cores.push_back(first++);
  }
  return cores;
}

Cores choose_cores(std::size_t ports, const Cores& isolated, const Cores& allowed) {
  Cores chosen = isolated;
  std::copy_if(allowed.rbegin(), allowed.rend() - 1, std::back_inserter(chosen),
               [&](unsigned core) { return std::ranges::count(isolated, core) == 0; });
  if (chosen.empty()) return allowed;
  chosen.resize(std::min(chosen.size(), ports));
  return chosen;
}

}  // namespace rocelab
