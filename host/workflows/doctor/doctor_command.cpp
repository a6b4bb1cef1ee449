#include "bench/doctor.hpp"
#include "workflows/commands.hpp"
#include "workflows/common/tester_context.hpp"

namespace rocelab::cli {
namespace {

Document checkup_document(const Checkup& checkup, const std::string& engine) {
  // Both arrays are in the order of Check::Result.
  constexpr std::array result_names{"ok", "failed", "skipped"};
  constexpr std::array tones{Tone::good, Tone::bad, Tone::plain};
  Document document{.tone = checkup.ready() ? Tone::good : Tone::warning,
                    .json = {{"ready", checkup.ready()}}};
  document.set_headline("The {} engine is {}.", engine, checkup.ready() ? "ready" : "not ready");
  Table table{.status_column = 1};
  for (const auto& [name, result, detail] : checkup.checks) {
    const auto index = static_cast<std::size_t>(result);
    document.json["checks"].push_back(
        {{"name", name}, {"result", result_names.at(index)}, {"detail", detail}});
    table.add({name, result == Check::Result::failed ? "FAILED" : result_names.at(index), detail},
              tones.at(index));
  }

  return document.section().table(table);
}

Status run_doctor(Invocation& invocation) {
  TesterContext tester(invocation);
  const CableLoop loop =
      invocation.choice<CableLoop>("loop", {"none", "ports", "plug"}).value_or(CableLoop::none);
  const BenchTestbed testbed = tester.testbed(read_bench(invocation.operands().front()));
  if (loop != CableLoop::none && testbed.bench().engine != Engine::xrt) {
    throw InputError("--loop measures the cable of a card; use --engine xrt, or leave it out");
  }
  const Checkup checkup = examine(testbed.bench(), testbed.options(), loop);
  return tester.publish(checkup_document(checkup, tester.provenance().engine));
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
