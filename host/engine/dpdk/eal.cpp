#include "engine/dpdk/eal.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_mbuf.h>

#include "common/error.hpp"
#include "common/files.hpp"
#include "engine/dpdk/cores.hpp"
#include "engine/dpdk/nic.hpp"

namespace rocelab {
namespace eal {
namespace {

/// Collects DPDK's log lines. It needs a lock, because DPDK's own threads log too.
struct Log {
  std::mutex mutex;
  Words lines;

  static Log& of_process() {
    // Never destroyed, because drivers log while the process exits.
    static Log& log = *new Log;
    return log;
  }

  static ssize_t write(void* /*cookie*/, const char* text, std::size_t size) {
    constexpr std::size_t max_lines = 4;
    Log& log = of_process();
    const std::scoped_lock lock(log.mutex);
    const std::string line(trim({text, size}));
    if (!line.empty() && log.lines.size() < max_lines) log.lines.push_back(line);
    return static_cast<ssize_t>(size);
  }
};

/// Returns an error message on failure.
std::optional<std::string> initialise(const std::vector<DeviceName>& devices) {
  rte_openlog_stream(fopencookie(nullptr, "w", {.write = Log::write}));
  rte_log_set_global_level(RTE_LOG_ERR);
  const Cores allowed = allowed_cores();
  Words words = eal_arguments(devices, allowed.front());
  std::vector<char*> argv;
  std::ranges::transform(words, std::back_inserter(argv), [](std::string& w) { return w.data(); });
  const int result = rte_eal_init(static_cast<int>(argv.size()), argv.data());
  const int error = rte_errno;
  // rte_eal_init pins the calling thread, and child processes would inherit that. Undo it.
  pin_to(allowed);
  if (result >= 0) return {};
  return fmt::format("DPDK could not start: {}{}; run rocelab doctor on this bench",
                     error_text(error), take_log());
}

}  // namespace

void start(const std::vector<DeviceName>& devices) {
  static const std::optional<std::string> failure = initialise(devices);
  if (failure) throw RunError("{}", *failure);
}

std::string take_log() {
  Log& log = Log::of_process();
  const std::scoped_lock lock(log.mutex);
  const Words lines = std::exchange(log.lines, {});
  return lines.empty() ? "" : fmt::format(" (DPDK says: {})", join(lines, " "));
}

void check(int result, const std::string& device, const char* doing, const char* cure) {
  if (result >= 0) return;
  // Many drivers give -1 for any failure.
  const std::string cause = result == -1 ? "" : ": " + error_text(-result);
  throw RunError("tester.device: cannot {} {}{}{}; {}", doing, device, cause, take_log(), cure);
}

std::string unique_name() {
  static unsigned next_number = 0;
  return fmt::format("rocelab{}", next_number++);
}

Pool make_pool(unsigned buffers, std::size_t data_room, int socket) {
  constexpr unsigned cache_size = 256;
  Pool pool(rte_pktmbuf_pool_create(unique_name().c_str(), buffers, cache_size, 0,
                                    static_cast<std::uint16_t>(data_room), socket),
            rte_mempool_free);
  if (!pool) {
    throw RunError(
        "DPDK has no memory for {} buffers{}; give the NIC's NUMA node 256 MiB of huge pages for "
        "each port",
        buffers, take_log());
  }
  return pool;
}

}  // namespace eal

std::shared_ptr<void> register_thread() {
  if (rte_thread_register() != 0) return {};
  return {nullptr, [](void* /*nothing*/) { rte_thread_unregister(); }};
}

}  // namespace rocelab
