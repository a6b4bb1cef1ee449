#include "bench/doctor.hpp"

#include "cli/invocation.hpp"

namespace rocelab::cli {
namespace {

Status run_doctor(Invocation& invocation) {
  const auto loop = static_cast<CableLoop>(at_place("--loop", [&] {
    return choose(invocation.flag("loop").value_or("none"), {"none", "ports", "plug"});
  }));
  const BenchTestbed testbed = invocation.testbed(read_bench(invocation.operands().front()));
  if (loop != CableLoop::none && testbed.bench().engine != Engine::xrt) {
    throw InputError("--loop measures the cable of a card; use --engine xrt, or leave it out");
  }
  const Checkup checkup = examine(testbed.bench(), testbed.options(), loop);
  invocation.report(checkup);
  return checkup.ready() ? Status::done : Status::inconclusive;
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .operands = "BENCH",
      .first_operand = "a bench file",
      .summary = "Checks the tester and its links, and calibrates a card.",
      .example = "rocelab doctor examples/alveo.toml",
      .flags =
          {{"loop", "HOW",
            "also measure a cable: ports, if it joins the card's two; plug, if it ends in one"}},
      .run = run_doctor};
}

}  // namespace rocelab::cli
