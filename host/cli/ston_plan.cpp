#include <regex>

#include "base/folder_lock.hpp"
#include "cli/ston_flags.hpp"
#include "cli/stored_files.hpp"
#include "fabric/ston/export.hpp"
#include "fabric/ston/state_json.hpp"
#include "report/fabric.hpp"
#include "report/page/cluster_history.hpp"
#include "report/ston.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

/// "5", or with a second limit "5:6".
std::pair<std::uint32_t, std::uint32_t> numbers_in(const std::string& text, const std::string& flag,
                                                   std::uint32_t limit,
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

/// Empty if no flag tells of a failure or a repair.
std::optional<Hardware> hardware_now(Hardware hardware, const Invocation& invocation) {
  bool any = false;
  for (const bool failed : {false, true}) {
    const std::string verb = failed ? "fail" : "repair";
    for (const std::string& gpu : invocation.list(verb + "-gpu")) {
      hardware.set_failed(numbers_in(gpu, verb + "-gpu", hardware.gpus()).first, failed);
      any = true;
    }
    for (const std::string& port : invocation.list(verb + "-port")) {
      const auto [supernode, ocs] =
          numbers_in(port, verb + "-port", hardware.supernodes(), hardware.ports());
      hardware.set_failed(supernode, ocs, failed);
      any = true;
    }
  }
  return any ? std::optional(std::move(hardware)) : std::nullopt;
}

void arrive(Cluster& cluster, const std::string& id, std::uint32_t gpus, ClusterChange& change) {
  if (cluster.jobs().contains(id))
    throw InputError("--arrive: job {} is running already; give this one another name", id);
  if (Json(id).dump(-1, ' ', false, Json::error_handler_t::ignore) !=
      Json(id).dump(-1, ' ', false, Json::error_handler_t::replace))
    throw InputError("--arrive: the job's name is not UTF-8, and could not be stored; rename it");
  if (gpus > cluster.hardware().gpus())
    throw InputError("--gpus: the cluster has only {}; ask for fewer", cluster.hardware().gpus());
  if (const std::optional<Proposal> proposal = propose(cluster, gpus)) {
    change.mending.rewiring = admit(cluster, id, *proposal);
    change.arrived = id;
  } else {
    change.refusal = cluster.free() < gpus
                         ? fmt::format("it needs {} GPUs, and {} are free", gpus, cluster.free())
                         : "its supernodes cannot be connected without disturbing a running job";
  }
}

/// The state is replaced only once the plan has been printed, so that no change goes untold.
void conclude(ClusterChange& change, const Cluster& cluster, const std::string& path,
              Invocation& invocation) {
  if (invocation.wants_page()) invocation.illustrate(pictures_of(cluster, "The cluster"));
  if (invocation.flag("dry-run") || change.refusal) {
    invocation.publish(document_of(change, cluster));
    return;
  }
  OutputFile state(path, FileKind::cluster_state, Writing::update);
  state.write(state_text(cluster));
  change.path = path;
  invocation.publish_with_state(document_of(change, cluster), state);
}

Status init_cluster(Invocation& invocation) {
  const std::string& path = invocation.operands().front();
  const FolderLock lock(path);
  if (std::error_code unknown; std::filesystem::exists(path, unknown))
    throw InputError("{} exists, and may hold running jobs; remove it, or name another file", path);
  Cluster cluster = new_cluster(hardware_of(invocation), policy_of(invocation));
  if (const std::optional<Hardware> hardware = hardware_now(cluster.hardware(), invocation))
    mend(cluster, *hardware);
  ClusterChange change;
  change.mending.rewiring.made = cluster.circuits();
  invocation.open_result("");
  conclude(change, cluster, path, invocation);
  return Status::done;
}

Status plan(Invocation& invocation) {
  const std::string& path = invocation.operands().front();
  const FolderLock lock(path);
  Cluster cluster = read_state(path);
  ClusterChange change{.left = invocation.flag("leave")};
  const std::optional<std::string> arriving = invocation.flag("arrive");
  const std::optional<std::uint64_t> gpus = invocation.count("gpus", 1, 1'000'000'000);
  const std::optional<Hardware> hardware = hardware_now(cluster.hardware(), invocation);
  if (arriving.has_value() != gpus.has_value())
    throw InputError("--arrive and --gpus go together; give both");
  if (std::ranges::count(
          std::array{arriving.has_value(), change.left.has_value(), hardware.has_value()}, true) !=
      1)
    throw InputError(
        "a plan is for one thing: a job that arrives, one that leaves, or failures and repairs; "
        "see --help");
  invocation.open_result("");

  if (arriving && gpus) arrive(cluster, *arriving, static_cast<std::uint32_t>(*gpus), change);
  if (hardware) change.mending = mend(cluster, *hardware);
  if (change.left) {
    if (!cluster.jobs().contains(*change.left))
      throw InputError("--leave: job {} is not running in {}; check its name", *change.left, path);
    release(cluster, *change.left);
  }
  conclude(change, cluster, path, invocation);
  if (change.refusal) return Status::inconclusive;
  return change.mending.evicted.empty() && change.mending.partitioned.empty() ? Status::done
                                                                              : Status::fault;
}

Status export_spot(Invocation& invocation) {
  const Cluster cluster = read_state(invocation.operands().front());
  const std::optional<std::string> gpu = invocation.flag("gpu");
  const std::optional<std::string> link = invocation.flag("link");
  if (gpu.has_value() == link.has_value())
    throw InputError("ston export needs one spot; give --gpu N or --link FROM:TO");
  const std::uint32_t gpus = cluster.hardware().gpus();
  const auto [from, to] =
      link ? numbers_in(*link, "link", gpus, gpus) : numbers_in(gpu.value_or(""), "gpu", gpus);
  ScenarioOutput output(invocation);
  invocation.open_result("");
  const Exported exported =
      export_traffic(cluster, {from, link ? std::optional(to) : std::nullopt}, terms_of(invocation),
                     invocation.parsed("tester-rate", parse_rate).value_or(gbps(100)));
  output.save(exported.scenario);
  invocation.publish(document_of(exported, output.path()));
  return Status::done;
}

}  // namespace

std::vector<Command> ston_planning_commands() {
  const std::vector<Option> failures{
      {"fail-gpu", "N", "these GPUs have failed", 0, true},
      {"fail-port", "S:OCS", "these ports have: a supernode's, to one switch", 0, true},
      {"dry-run", "", "print the plan, and store nothing"}};
  return {
      {.name = "ston init",
       .operands = "STATE",
       .first_operand = "a file for the state",
       .summary = "Makes the state of an empty cluster.",
       .example = "rocelab ston init cluster.json --supernodes 38 --policy best",
       .flags = hardware_flags() + policy_flags() + failures,
       .run = init_cluster},
      {.name = "ston plan",
       .operands = "STATE",
       .first_operand = "a cluster's state",
       .summary = "Places a job, and says which circuits to change.",
       .example = "rocelab ston plan cluster.json --arrive train-7 --gpus 256",
       .flags = std::vector<Option>{{"arrive", "JOB", "this job is to start"},
                                    {"gpus", "N", "on this many GPUs"},
                                    {"leave", "JOB", "this job has ended"},
                                    {"repair-gpu", "N", "these GPUs work again", 0, true},
                                    {"repair-port", "S:OCS", "these ports do", 0, true}} +
                failures,
       .run = plan},
      {.name = "ston export",
       .operands = "STATE -o SCENARIO",
       .first_operand = "a cluster's state",
       .summary = "Writes a link's or a GPU's traffic as a scenario.",
       .example = "rocelab ston export cluster.json --gpu 0 -o gpu0.toml",
       .flags =
           std::vector<Option>{
               {"output", "SCENARIO", "the file to write", 'o'},
               {"gpu", "N", "all that this GPU sends"},
               {"link", "FROM:TO", "all that passes between two GPUs, in a torus or on a circuit"},
               {"tester-rate", "RATE", "of the link that is to play it; 100Gbps by default"}} +
           traffic_flags(),
       .run = export_spot}};
}

}  // namespace rocelab::cli
