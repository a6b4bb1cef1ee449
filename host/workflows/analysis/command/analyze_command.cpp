#include "common/command/invocation.hpp"
#include "common/result/text_renderer.hpp"
#include "workflows/analysis/analyzer.hpp"
#include "workflows/analysis/command/analysis_document.hpp"
#include "workflows/analysis/command/frame_charts.hpp"
#include "workflows/commands.hpp"

namespace rocelab::cli {
namespace {

Rate parse_link_rate(std::string_view text) {
  const Rate rate = parse_rate(text);
  if (rate < gbps(1) || rate > gbps(1600))
    throw InputError("is {}; use 1Gbps to 1600Gbps", to_text(rate));
  return rate;
}

Status run_analyze(Invocation& invocation) {
  const std::optional<Rate> link_rate = invocation.parsed("rate", parse_link_rate);
  invocation.open_result();
  Charts charts;
  const analysis::Analysis found =
      invocation.wants_page() ? analyze_and_draw(invocation.operands(), charts, link_rate)
                              : analysis::analyze(invocation.operands(), {.link_rate = link_rate});
  // The text includes the warnings. With --json they go to standard error instead.
  for (const std::string& warning : invocation.flag("json") ? found.warnings : Words())
    fmt::print(stderr, "rocelab: warning: {}\n", printable(warning));
  Document document = document_of(found);
  document.charts = std::move(charts);
  // The JSON lists every flow, so it is costly to build for a large capture.
  if (invocation.flag("json") || invocation.flag("out"))
    document.preformatted_json = analysis_json(found);
  return invocation.publish(std::move(document));
}

}  // namespace

Command analyze_command() {
  return {.name = "analyze",
          .operands = "CAPTURE...",
          .first_operand = "a capture, or - for standard input",
          .takes_more_operands = true,
          .summary = "Says what a capture shows.",
          .example = "rocelab analyze incident.pcapng.gz",
          .flags = {{"rate", "RATE",
                     "the link's rate, which sets the length of a pause; inferred by default"}},
          .run = run_analyze};
}

}  // namespace rocelab::cli
