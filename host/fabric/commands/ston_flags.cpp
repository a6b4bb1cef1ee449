#include "fabric/commands/ston_flags.hpp"

namespace rocelab::cli {

using namespace fabric;

Options hardware_flags() {
  return {
      {"supernodes", "N", "the number of supernodes; 38 by default"},
      {"torus", "KxK", "the shape of each supernode; 8x8 by default"},
      {"optical-ports", "N", "each supernode's ports, one to each optical switch; 16 by default"}};
}

Hardware hardware_of(const Invocation& invocation) {
  const Torus torus = invocation.parsed("torus", Torus::parse).value_or(Torus(8, 8));
  return {static_cast<std::uint32_t>(
              invocation.count("supernodes", 1, Hardware::max_supernodes).value_or(38)),
          torus,
          static_cast<std::uint32_t>(invocation.count("optical-ports", 1, Hardware::max_ports)
                                         .value_or(std::min(16U, torus.gpus())))};
}

Options policy_flags() {
  return {{"policy", "NAME", "static, static-spread, ston (the default) or best"},
          {"without", "PARTS", "ston: leave out placement, mapping or forwarding", 0, true},
          {"phases", "MODEL", "jobs exchange apart (the default) or together"}};
}

std::optional<Phases> phases_of(const Invocation& invocation, const std::string& flag) {
  return invocation.choice<Phases>(flag, phases_names());
}

Policy policy_of(const Invocation& invocation) {
  const auto kind = invocation.choice<Policy::Kind>("policy", Policy::kind_names());
  Policy policy{.kind = kind.value_or(Policy::Kind::ston),
                .phases = phases_of(invocation, "phases").value_or(Phases::apart)};
  for (const std::string& name : invocation.list("without")) {
    if (policy.kind != Policy::Kind::ston)
      throw InputError("--without: only ston has those parts; use --policy ston");
    policy.leave_out(static_cast<Policy::Part>(
        at_place("--without", [&] { return choose(name, Policy::part_names()); })));
  }
  return policy;
}

Options traffic_flags() {
  return {{"rate", "RATE", "each link's rate, each way; 200Gbps by default"},
          {"volume", "SIZE", "what each GPU sends in one AlltoAll; 96MiB by default"}};
}

StonOptions ston_options_of(const Invocation& invocation) {
  StonOptions options{.phases = phases_of(invocation, "phases").value_or(Phases::apart)};
  options.rate = invocation.parsed("rate", parse_rate).value_or(options.rate);
  options.volume = invocation.parsed("volume", parse_bytes).value_or(options.volume);
  if (options.volume == Bytes())
    throw InputError("--volume: is zero; give the GPUs something to send");
  if (const std::optional<Duration> time = invocation.parsed("switch-time", parse_duration))
    options.reconfiguration = std::chrono::round<TraceTime>(*time);
  return options;
}

}  // namespace rocelab::cli
