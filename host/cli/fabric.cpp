#include "report/fabric.hpp"

#include "cli/invocation.hpp"
#include "fabric/flow_file.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

Status describe(Invocation& invocation) {
  const Torus torus = parse_topology(invocation.operands().front());
  invocation.open_result("");
  invocation.publish(document_of(torus.describe()));
  return Status::done;
}

Status play(Invocation& invocation, const Torus& torus, const std::vector<Transfer>& transfers,
            bool listed) {
  LinkTerms terms;
  terms.rate = invocation.parsed("rate", parse_rate).value_or(terms.rate);
  terms.latency = invocation.parsed("latency", parse_duration).value_or(terms.latency);
  invocation.open_result("");
  invocation.publish(
      document_of(completion_times(transfers, paths_on(torus, transfers), torus.links(), terms),
                  transfers, listed));
  return Status::done;
}

Status all_to_all(Invocation& invocation) {
  const Torus torus = parse_topology(invocation.operands().front());
  const Bytes size = invocation.parsed("bytes", parse_bytes).value_or(Bytes{1'000'000});
  return play(invocation, torus, alltoall(torus.gpus(), size), false);
}

Status simulate_flows(Invocation& invocation) {
  const Torus torus = parse_topology(invocation.operands().front());
  const std::optional<std::string> path = invocation.flag("flows");
  if (!path) throw InputError("fabric simulate needs flows; add --flows FILE.csv");
  return play(invocation, torus, read_transfers(*path, torus.gpus()), true);
}

}  // namespace

std::vector<Command> fabric_commands() {
  const Option rate{"rate", "RATE", "of each link, each way; 200Gbps by default"};
  const Option latency{"latency", "TIME", "of each link; 0ns by default"};
  return {{.name = "fabric describe",
           .operands = "TOPOLOGY",
           .first_operand = "a topology",
           .summary = "Counts a topology's parts and paths.",
           .example = "rocelab fabric describe torus:8x8",
           .run = describe},
          {.name = "fabric alltoall",
           .operands = "TOPOLOGY",
           .first_operand = "a topology",
           .summary = "Times an AlltoAll among all its GPUs.",
           .example = "rocelab fabric alltoall torus:5x5 --bytes 1MB --rate 100Gbps",
           .flags = {{"bytes", "SIZE", "for each ordered pair; 1MB by default"}, rate, latency},
           .run = all_to_all},
          {.name = "fabric simulate",
           .operands = "TOPOLOGY",
           .first_operand = "a topology",
           .summary = "Times flows of any size and start.",
           .example = "rocelab fabric simulate torus:8x8 --flows examples/flows.csv",
           .flags = {{"flows", "FILE", "a CSV with source, destination, bytes and start_ns"},
                     rate,
                     latency},
           .run = simulate_flows}};
}

}  // namespace rocelab::cli
