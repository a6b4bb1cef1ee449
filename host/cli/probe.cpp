#include "probes/probe.hpp"

#include <algorithm>

#include <unistd.h>

#include "cli/invocation.hpp"

namespace rocelab::cli {
namespace {

/// The traits that a role's or a trait's name stands for.
std::vector<Trait> traits_named(const std::string& typed, const Bench& bench) {
  const std::string name = lowercase(typed);
  std::vector<Trait> traits;
  Words known;
  for (const Role role : all_roles) known.push_back(name_of(role));
  for (const Declaration& declared : declarations()) {
    known.push_back(name_of(declared.trait));
    if (name == declared.key) throw InputError("{} needs its role; use {}", typed, known.back());
    if (name != known.back() && name != name_of(declared.role)) continue;
    if (!bench.devices.contains(declared.role)) {
      throw InputError("{0}: has no {1} to probe; add a [{1}] table", bench.place,
                       name_of(declared.role));
    }
    traits.push_back(declared.trait);
  }
  if (traits.empty())
    throw InputError("{} is not a role or a trait; {}", typed, suggest(name, known));
  return traits;
}

Status run(Invocation& invocation) {
  const Words& operands = invocation.operands();
  const Bench bench = read_bench(operands.front());
  std::vector<Trait> traits;
  for (const std::string& name : std::span(operands).subspan(1)) {
    std::ranges::copy(traits_named(name, bench), std::back_inserter(traits));
  }
  BenchTestbed testbed = invocation.testbed(bench);
  const Fingerprint fingerprint =
      probe_with_progress(testbed, traits.empty() ? all_traits(testbed) : traits, bench);
  invocation.report(fingerprint);
  const auto settled = [](const auto& entry) {
    return entry.second.value || entry.second.lacks_for(Absence::hidden);
  };
  return std::ranges::all_of(fingerprint, settled) ? Status::done : Status::inconclusive;
}

}  // namespace

Fingerprint probe_with_progress(Testbed& testbed, const std::vector<Trait>& traits,
                                const Bench& bench) {
  if (traits.empty()) {
    throw InputError("{}: has nothing to test; add a [sender], [switch] or [receiver] table",
                     bench.place);
  }
  for (const auto& [role, devices] : bench.devices) {
    const auto* const host = std::get_if<HostSettings>(&devices.front().kind);
    const auto of_role = [own = role](Trait trait) { return declaration(trait).role == own; };
    if (std::ranges::none_of(traits, of_role)) continue;
    if (devices.size() > 1)
      throw InputError("{}: has {} {}s, and this release probes one; give each a bench",
                       bench.place, devices.size(), name_of(role));
    if (host != nullptr && !host->given.empty())
      throw InputError("{}: probes need fresh QPs, and these are given; use launch instead of qp",
                       host->place);
  }
  if (::isatty(STDERR_FILENO) == 0) return probe(testbed, traits);
  Fingerprint fingerprint = probe(testbed, traits, {.starting = [](const std::vector<Trait>& next) {
                                    Words names;
                                    for (const Trait trait : next) names.push_back(name_of(trait));
                                    fmt::print(stderr, "measuring {}\n", join(names, ", "));
                                  }});
  fmt::print(stderr, "\n");
  return fingerprint;
}

Command probe_command() {
  return {.name = "probe",
          .operands = "BENCH [ROLE | TRAIT]...",
          .first_operand = "a bench file",
          .takes_more_operands = true,
          .summary = "Measures the traits of a bench's devices; all of them by default.",
          .example = "rocelab probe examples/healthy.toml receiver sender.recovery",
          .run = run};
}

}  // namespace rocelab::cli
