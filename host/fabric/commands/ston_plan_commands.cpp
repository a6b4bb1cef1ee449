#include <regex>

#include "common/command/scenario_output.hpp"
#include "common/folder_lock.hpp"
#include "fabric/commands/commands.hpp"
#include "fabric/commands/ston_flags.hpp"
#include "fabric/results/cluster_history.hpp"
#include "fabric/results/documents.hpp"
#include "fabric/ston/export.hpp"
#include "fabric/ston/state_json.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

/// Parses a number below `limit`, such as "5". With a second limit it parses a pair, such as "5:6".
std::pair<std::uint32_t, std::uint32_t> parse_indices(
    const std::string& text, const std::string& flag, std::uint32_t limit,
    std::optional<std::uint32_t> second_limit = {}) {
  std::smatch parts;
  if (!std::regex_match(text, parts,
                        std::regex(second_limit ? R"((\d{1,7})[:-](\d{1,7}))" : R"((\d{1,7}))")) ||
      std::stoul(parts[1]) >= limit || (second_limit && std::stoul(parts[2]) >= *second_limit)) {
    throw InputError("--{}: \"{}\" is not in this cluster; use {}", flag, text,
                     second_limit ? fmt::format("0:0 to {}:{}", limit - 1, *second_limit - 1)
                                  : fmt::format("0 to {}", limit - 1));
  }
  return {std::stoul(parts[1]), second_limit ? std::stoul(parts[2]) : 0};
}

/// Applies the failures and repairs that the flags give. Empty if they give none.
std::optional<Hardware> changed_hardware(Hardware hardware, const Invocation& invocation) {
  bool has_changed = false;
  for (const bool failed : {false, true}) {
    const std::string verb = failed ? "fail" : "repair";
    for (const std::string& gpu : invocation.list(verb + "-gpu")) {
      hardware.set_failed(parse_indices(gpu, verb + "-gpu", hardware.gpus()).first, failed);
      has_changed = true;
    }
    for (const std::string& port : invocation.list(verb + "-port")) {
      const auto [supernode, ocs] =
          parse_indices(port, verb + "-port", hardware.supernodes(), hardware.ports());
      hardware.set_failed(supernode, ocs, failed);
      has_changed = true;
    }
  }
  return has_changed ? std::optional(std::move(hardware)) : std::nullopt;
}

/// Admits a new job if it can be placed now. Records in `change` the rewiring, or why it must wait.
void arrive(Cluster& cluster, const std::string& id, std::uint32_t gpus, ClusterChange& change) {
  if (cluster.jobs().contains(id))
    throw InputError("--arrive: job {} is running already; give this one another name", id);
  // The two error handlers give different text only for invalid UTF-8.
  if (Json(id).dump(-1, ' ', false, Json::error_handler_t::ignore) !=
      Json(id).dump(-1, ' ', false, Json::error_handler_t::replace))
    throw InputError("--arrive: the job's name is not UTF-8, and could not be stored; rename it");
  if (gpus > cluster.hardware().gpus())
    throw InputError("--gpus: the cluster has only {}; ask for fewer", cluster.hardware().gpus());
  if (const std::optional<Proposal> proposal = propose(cluster, gpus)) {
    change.response.rewiring = admit(cluster, id, *proposal);
    change.arrived = id;
  } else {
    change.refusal = cluster.free() < gpus
                         ? fmt::format("it needs {} GPUs, and {} are free", gpus, cluster.free())
                         : "its supernodes cannot be connected without disturbing a running job";
  }
}

/// Prints the plan and stores the new state. The state is replaced only after the plan has been
/// printed, so that the user sees every change.
Status publish_change(ClusterChange change, const Cluster& cluster, const std::string& path,
                      Invocation& invocation) {
  if (!invocation.flag("dry-run") && !change.refusal) change.path = path;
  Document document = document_of(change, cluster);
  if (invocation.wants_page()) add_cluster_chart(document.charts, cluster, "The cluster");
  if (!change.path) return invocation.publish(std::move(document));
  OutputFile state(path, FileKind::cluster_state, WriteMode::update);
  state.write(state_text(cluster));
  return invocation.publish_with_state(std::move(document), state);
}

Status init_cluster(Invocation& invocation) {
  const std::string& path = invocation.operands().front();
  const FolderLock lock(path);
  if (std::error_code ignored; std::filesystem::exists(path, ignored))
    throw InputError("{} exists, and may hold running jobs; remove it, or name another file", path);
  Cluster cluster = new_cluster(hardware_of(invocation), policy_of(invocation));
  if (const std::optional<Hardware> hardware = changed_hardware(cluster.hardware(), invocation))
    apply_hardware_change(cluster, *hardware);
  ClusterChange change;
  change.response.rewiring.made = cluster.circuits();
  invocation.open_result();
  return publish_change(change, cluster, path, invocation);
}

Status plan_change(Invocation& invocation) {
  const std::string& path = invocation.operands().front();
  const FolderLock lock(path);
  Cluster cluster = read_state(path);
  ClusterChange change{.left = invocation.flag("leave")};
  const std::optional<std::string> new_job = invocation.flag("arrive");
  const std::optional<std::uint64_t> gpus = invocation.count("gpus", 1, 1'000'000'000);
  const std::optional<Hardware> hardware = changed_hardware(cluster.hardware(), invocation);
  if (new_job.has_value() != gpus.has_value())
    throw InputError("--arrive and --gpus go together; give both");
  if (std::ranges::count(
          std::array{new_job.has_value(), change.left.has_value(), hardware.has_value()}, true) !=
      1)
    throw InputError(
        "ston plan takes one event at a time: a job that arrives, a job that leaves, or failures "
        "and repairs; see --help");
  invocation.open_result();

  if (new_job && gpus) arrive(cluster, *new_job, static_cast<std::uint32_t>(*gpus), change);
  if (hardware) change.response = apply_hardware_change(cluster, *hardware);
  if (change.left) {
    if (!cluster.jobs().contains(*change.left))
      throw InputError("--leave: job {} is not running in {}; check its name", *change.left, path);
    release(cluster, *change.left);
  }
  return publish_change(change, cluster, path, invocation);
}

Status export_cluster_traffic(Invocation& invocation) {
  const Cluster cluster = read_state(invocation.operands().front());
  const std::optional<std::string> gpu = invocation.flag("gpu");
  const std::optional<std::string> link = invocation.flag("link");
  if (gpu.has_value() == link.has_value())
    throw InputError("ston export needs either a GPU or a link; give --gpu N or --link FROM:TO");
  const std::uint32_t gpus = cluster.hardware().gpus();
  const auto [from, to] = link ? parse_indices(*link, "link", gpus, gpus)
                               : parse_indices(gpu.value_or(""), "gpu", gpus);
  ScenarioOutput output(invocation);
  invocation.open_result();
  const ExportedScenario exported = export_traffic(
      cluster, {from, link ? std::optional(to) : std::nullopt}, ston_options_of(invocation),
      invocation.parsed("tester-rate", parse_rate).value_or(gbps(100)));
  output.save(exported.scenario);
  return invocation.publish(document_of(exported, output.path()));
}

}  // namespace

std::vector<Command> ston_plan_commands() {
  const Options failure_flags{
      {"fail-gpu", "N", "these GPUs have failed", 0, true},
      {"fail-port", "S:OCS", "the port of supernode S to this optical switch has failed", 0, true},
      {"dry-run", "", "print the plan, and store nothing"}};
  return {{.name = "ston init",
           .operands = "STATE",
           .first_operand = "a file for the state",
           .summary = "Creates the state file of an empty cluster.",
           .example = "rocelab ston init cluster.json --supernodes 38 --policy best",
           .flags = hardware_flags() + policy_flags() + failure_flags,
           .run = init_cluster},
          {.name = "ston plan",
           .operands = "STATE",
           .first_operand = "a cluster's state",
           .summary = "Places a job, and says which circuits to change.",
           .example = "rocelab ston plan cluster.json --arrive train-7 --gpus 256",
           .flags = Options{{"arrive", "JOB", "this job is to start"},
                            {"gpus", "N", "how many GPUs the arriving job needs"},
                            {"leave", "JOB", "this job has ended"},
                            {"repair-gpu", "N", "these GPUs work again", 0, true},
                            {"repair-port", "S:OCS", "these ports work again", 0, true}} +
                    failure_flags,
           .run = plan_change},
          {.name = "ston export",
           .operands = "STATE -o SCENARIO",
           .first_operand = "a cluster's state",
           .summary = "Writes a link's or a GPU's traffic as a scenario.",
           .example = "rocelab ston export cluster.json --gpu 0 -o gpu0.toml",
           .flags = Options{{"output", "SCENARIO", "the file to write", 'o'},
                            {"gpu", "N", "export the traffic that this GPU sends"},
                            {"link", "FROM:TO", "export the traffic on this torus link or circuit"},
                            {"tester-rate", "RATE",
                             "the rate of the tester's link; 100Gbps by default"}} +
                    traffic_flags(),
           .run = export_cluster_traffic}};
}

}  // namespace rocelab::cli
