#include "port/dpdk/eal.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_mbuf.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "port/dpdk/cores.hpp"
#include "port/dpdk/nic.hpp"

namespace rocelab {
namespace eal {
namespace {

/// DPDK's own threads log too.
struct Log {
  std::mutex mutex;
  Words lines;

  static Log& of_process() {
    static Log& log = *new Log;  // Drivers log while the process ends.
    return log;
  }

  static ssize_t write(void* /*cookie*/, const char* text, std::size_t size) {
    constexpr std::size_t most_lines = 4;
    Log& log = of_process();
    const std::scoped_lock lock(log.mutex);
    const std::string line(trim({text, size}));
    if (!line.empty() && log.lines.size() < most_lines) log.lines.push_back(line);
    return static_cast<ssize_t>(size);
  }
};

/// Returns why it failed, if it did.
std::optional<std::string> initialise(const std::vector<DeviceName>& devices) {
  rte_openlog_stream(fopencookie(nullptr, "w", {.write = Log::write}));
  rte_log_set_global_level(RTE_LOG_ERR);
  const Cores allowed = allowed_cores();
  Words words = eal_arguments(devices, allowed.front());
  std::vector<char*> argv;
  std::ranges::transform(words, std::back_inserter(argv), [](std::string& w) { return w.data(); });
  const int result = rte_eal_init(static_cast<int>(argv.size()), argv.data());
  const int error = rte_errno;
  // DPDK pins the thread that starts it, and what that launches would inherit the pinning.
  pin_to(allowed);
  if (result >= 0) return {};
  return fmt::format("DPDK could not start: {}{}; run rocelab doctor on this bench",
                     error_text(error), complaints());
}

}  // namespace

void start(const std::vector<DeviceName>& devices) {
  static const std::optional<std::string> failure = initialise(devices);
  if (failure) throw RunError("{}", *failure);
}

std::string complaints() {
  Log& log = Log::of_process();
  const std::scoped_lock lock(log.mutex);
  const Words lines = std::exchange(log.lines, {});
  return lines.empty() ? "" : fmt::format(" (DPDK says: {})", join(lines, " "));
}

void check(int result, const std::string& device, const char* doing, const char* cure) {
  if (result >= 0) return;
  // Many drivers give -1 for any failure.
  const std::string cause = result == -1 ? "" : ": " + error_text(-result);
  throw RunError("tester.device: cannot {} {}{}{}; {}", doing, device, cause, complaints(), cure);
}

Pool make_pool(unsigned buffers, std::size_t room, int socket) {
  constexpr unsigned cached = 256;
  static unsigned made = 0;
  const std::string name = fmt::format("rocelab{}", made++);
  Pool pool(rte_pktmbuf_pool_create(name.c_str(), buffers, cached, 0,
                                    static_cast<std::uint16_t>(room), socket),
            rte_mempool_free);
  if (!pool) {
    throw RunError(
        "DPDK has no memory for {} buffers{}; give the NIC's NUMA node 256 MiB of huge pages for "
        "each port",
        buffers, complaints());
  }
  return pool;
}

}  // namespace eal

std::shared_ptr<void> enlist_thread() {
  if (rte_thread_register() != 0) return {};
  return {nullptr, [](void* /*nothing*/) { rte_thread_unregister(); }};
}

}  // namespace rocelab
