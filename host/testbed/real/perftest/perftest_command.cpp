#include "testbed/real/perftest/perftest_command.hpp"

#include "common/error.hpp"
#include "wire/pause.hpp"

namespace rocelab {
namespace {

constexpr std::uint64_t min_messages = 5;
constexpr std::uint64_t max_messages = 100'000'000;

void check_perftest_can_run(const Workload& workload) {
  const bool host_sends = workload.role == Role::sender || workload.latency;
  if (workload.message_size >= Train::largest_message)
    throw InputError(R"(perftest takes messages under 2GiB; use a smaller "message_size")");
  if (workload.verb == Verb::write_immediate || workload.verb == Verb::send_invalidate ||
      (workload.verb == Verb::send_immediate && host_sends)) {
    throw InputError(
        "perftest has no such verb; use write, send, read or an atomic, or give the host's QPs by "
        "hand");
  }
  if ((host_sends || is_send(workload.verb)) &&
      (workload.messages < min_messages || workload.messages > max_messages ||
       workload.message_size.count == 0)) {
    throw InputError(
        R"(perftest counts {} to {} messages of at least 1B; change "messages" or "message_size")",
        min_messages, max_messages);
  }
  if (workload.cm && (workload.service != Service::rc || workload.first_psn))
    throw InputError(
        "RDMA CM makes reliable connections, and chooses their PSNs; remove \"service\" and "
        "\"first_psn\"");
}

const char* tool_verb_name(Verb verb) {
  return is_write(verb) ? "write" : is_send(verb) ? "send" : verb == Verb::read ? "read" : "atomic";
}

}  // namespace

bool is_perftest_client(const Workload& workload) {
  return (workload.role == Role::sender) != (workload.latency && is_write(workload.verb));
}

Words perftest_command(const HostSettings& settings, const Workload& workload,
                       const std::string& port) {
  check_perftest_can_run(workload);
  // -F: no warning about the CPU's clock. -N: no peak rate, whose cost is quadratic.
  Words words{
      fmt::format("ib_{}_{}", tool_verb_name(workload.verb), workload.latency ? "lat" : "bw"),
      "-F"};
  const auto add = [&](const char* flag, const auto& value) {
    words.emplace_back(flag);
    words.push_back(fmt::format("{}", value));
  };
  if (!workload.latency) words.emplace_back("-N");
  if (settings.device) add("-d", *settings.device);
  if (settings.gid_index && !workload.cm) add("-x", *settings.gid_index);
  if (workload.service != Service::rc) add("-c", workload.service == Service::uc ? "UC" : "UD");
  if (!workload.latency) add("-q", workload.qps);
  add("-n", std::clamp(workload.messages, min_messages, max_messages));
  if (is_atomic(workload.verb)) {
    add("-A", workload.verb == Verb::fetch_add ? "FETCH_AND_ADD" : "CMP_AND_SWAP");
  } else {
    add("-s", std::max<std::uint64_t>(workload.message_size.count, 1));
  }
  if (!workload.latency && workload.depth) add("-t", *workload.depth);
  // -Q 1 asks for a completion for every message. With completion moderation, perftest would let
  // such a short queue run empty before posting more.
  if (!workload.latency && workload.depth > 1U && workload.depth <= 8U) add("-Q", 1);
  if (needs_response(workload.verb) && workload.depth) add("-o", *workload.depth);
  add("-m", workload.mtu);
  add("-u", workload.timeout_code);
  add(workload.cm ? "-T" : "--tclass", unsigned{workload.traffic_class});
  // mlx5 takes a frame's 802.1p priority from the service level. RDMA CM derives that itself.
  if (!workload.cm) add("-S", unsigned{priority_of(workload.traffic_class)});
  add("-p", port);

  const bool client = is_perftest_client(workload);
  if (workload.cm) {
    words.emplace_back("-R");
    if (client) words.push_back(to_text(settings.tester));
    return words;
  }
  // The tester listens even when the host is the server, so it need not guess when the host is
  // ready.
  if (!client) words.emplace_back("--reversed");
  words.push_back(to_text(settings.control));
  return words;
}

}  // namespace rocelab
