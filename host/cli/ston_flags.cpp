#include "cli/ston_flags.hpp"

namespace rocelab::cli {

using namespace fabric;

std::vector<Option> hardware_flags() {
  return {{"supernodes", "N", "38 by default"},
          {"torus", "KxK", "each supernode; 8x8 by default"},
          {"optical-ports", "N", "of each supernode, and so also the switches; 16 by default"}};
}

Hardware hardware_of(const Invocation& invocation) {
  const Torus torus = invocation.parsed("torus", Torus::parse).value_or(Torus(8, 8));
  return {static_cast<std::uint32_t>(
              invocation.count("supernodes", 1, Hardware::most_supernodes).value_or(38)),
          torus,
          static_cast<std::uint32_t>(invocation.count("optical-ports", 1, Hardware::most_ports)
                                         .value_or(std::min(16U, torus.gpus())))};
}

std::vector<Option> policy_flags() {
  return {{"policy", "NAME", "static, static-spread, ston (the default) or best"},
          {"without", "PARTS", "ston: leave out placement, mapping or forwarding", 0, true},
          {"phases", "MODEL", "jobs exchange apart (the default) or together"}};
}

std::optional<Phases> phases_of(const Invocation& invocation, const std::string& flag) {
  return invocation.parsed(flag, [](std::string_view name) {
    return static_cast<Phases>(choose(name, phases_names()));
  });
}

Policy policy_of(const Invocation& invocation) {
  const auto kind = [](std::string_view name) {
    return static_cast<Policy::Kind>(choose(name, Policy::kind_names()));
  };
  Policy policy{.kind = invocation.parsed("policy", kind).value_or(Policy::Kind::ston),
                .phases = phases_of(invocation, "phases").value_or(Phases::apart)};
  for (const std::string& name : invocation.list("without")) {
    if (policy.kind != Policy::Kind::ston)
      throw InputError("--without: only ston has those parts; use --policy ston");
    policy.leave_out(static_cast<Policy::Part>(
        at_place("--without", [&] { return choose(name, Policy::part_names()); })));
  }
  return policy;
}

std::vector<Option> traffic_flags() {
  return {{"rate", "RATE", "of every link, each way; 200Gbps by default"},
          {"volume", "SIZE", "what each GPU sends in one AlltoAll; 96MiB by default"}};
}

Terms terms_of(const Invocation& invocation) {
  Terms terms{.phases = phases_of(invocation, "phases").value_or(Phases::apart)};
  terms.rate = invocation.parsed("rate", parse_rate).value_or(terms.rate);
  terms.volume = invocation.parsed("volume", parse_bytes).value_or(terms.volume);
  if (terms.volume == Bytes())
    throw InputError("--volume: is zero; give the GPUs something to send");
  if (const std::optional<Duration> time = invocation.parsed("switch-time", parse_duration))
    terms.reconfiguration = std::chrono::round<TraceTime>(*time);
  return terms;
}

}  // namespace rocelab::cli
