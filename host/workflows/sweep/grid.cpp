#include "workflows/sweep/grid.hpp"

#include <algorithm>
#include <filesystem>

#include "common/digest.hpp"
#include "common/files.hpp"
#include "common/interrupt.hpp"

namespace rocelab {
namespace {

namespace fs = std::filesystem;

/// Splits a key into its path. "flow[1].qps" and "flow.1.qps" give the same parts.
Words parts_of(std::string_view key) {
  Words parts(1);
  for (const char letter : key) {
    if (letter == '.' || letter == '[') {
      parts.emplace_back();
    } else if (letter != ']') {
      parts.back() += letter;
    }
  }
  return parts;
}

/// A path without its directories. Results quote file names, and must not depend on the working
/// directory.
std::string short_name(const std::string& path) { return fs::path(path).filename().string(); }

/// Whether a key of the bench can affect this run.
bool affects_run(const Words& path, const Plan& plan, const Testbed& testbed) {
  const std::vector<Seat>& seats = plan.cabling.seats;
  if (path.front() == name_of(Role::network_switch))
    return plan.cabling.play != Play::network_switch || seats.size() > 2;
  if (path.front() == "link" || path.front() == "tester") return true;
  // The device's index or name, as in "receiver.fast.nak_delay". Empty if the key has none.
  const std::string selector = path.size() > 2 ? join({path.begin() + 1, path.end() - 1}, ".") : "";
  return std::ranges::any_of(seats, [&](const Seat& seat) {
    return name_of(seat.role) == path.front() &&
           (selector.empty() || selector == std::to_string(seat.device) ||
            selector == testbed.names(seat.role).at(seat.device));
  });
}

}  // namespace

Words differences(const SweepIdentity& some, const SweepIdentity& others) {
  Words names;
  for (const auto& [name, value] : some) {
    if (!others.contains(name) || others.at(name) != value) names.push_back(name);
  }
  return names;
}

Grid::Grid(SweepRequest request)
    : request_(std::move(request)),
      scenario_text_(read_text_file(request_.scenario_path)),
      bench_text_(request_.bench_path ? read_text_file(*request_.bench_path) : "") {
  std::string grid_text;
  for (const Axis& axis : axes()) {
    if (std::ranges::count(axes(), axis.key, &Axis::key) > 1)
      throw InputError("--vary {}: is given twice; join the values with a comma", axis.key);
    targets_.push_back(at_place("--vary " + axis.key, [&] { return target_of(axis.key); }));
    size_ *= axis.values.size();
    if (size_ > max_points) {
      throw InputError("--vary {}: brings the grid to {} points, past the limit of {}; use fewer",
                       axis.key, size_, max_points);
    }
    grid_text += axis.key + "=" + join(axis.values, "\n") + "\n\n";
  }
  // Parse both files first, so that a syntax error is not attributed to the first point.
  Setting::parse(scenario_text_, request_.scenario_path);
  Setting::parse(bench_text_, request_.bench_path.value_or(""));

  identity_ = {{"scenario", digest_of(short_name(request_.scenario_path) + "\n" + scenario_text_)},
               {"grid", digest_of(grid_text)},
               {"seed", std::to_string(request_.options.tester.seed)},
               {"release", ROCELAB_VERSION}};
  plan_every_point();
}

Grid::Target Grid::target_of(const std::string& key) const {
  if (key == "seed") return {Target::File::seed};
  Words path = parts_of(key);
  // Both files have a [tester] table, so the bench's needs the prefix "bench.".
  const bool bench_tester = key.starts_with("bench.tester.");
  if (bench_tester) path.erase(path.begin());
  if (bench_tester && path.back() == "engine" && request_.engine)
    throw InputError("--engine overrides it; keep one");

  const Words scenario_keys{"play", "duration", "warmup"};
  const Words scenario_tables{"flow", "event", "assert", "tester"};
  const Words bench_tables{"link", "sender", "switch", "receiver"};
  const bool is_bench_key = bench_tester || has(bench_tables, path.front());
  if (has(scenario_keys, path.front())) return {Target::File::scenario, path};
  if (!is_bench_key && !has(scenario_tables, path.front())) {
    Words known{"seed", "bench.tester"};
    for (const Words& more : {scenario_keys, scenario_tables, bench_tables})
      known.insert(known.end(), more.begin(), more.end());
    throw InputError(R"("{}" is not a table of a scenario or a bench, like "flow" in flow.qps; {})",
                     path.front(), suggest(path.front(), known));
  }
  if (path.size() == 1 || path.back().empty())
    throw InputError("is a table; name one of its keys, as in flow.qps or receiver.cnp_interval");
  return {is_bench_key ? Target::File::bench : Target::File::scenario, path};
}

Words Grid::values(std::size_t point) const {
  // A point's number has one digit for each axis, whose base is that axis's number of values.
  Words values(axes().size());
  for (std::size_t axis = values.size(); axis-- > 0;) {
    const Words& choices = axes()[axis].values;
    values[axis] = choices[point % choices.size()];
    point /= choices.size();
  }
  return values;
}

std::string Grid::label(std::size_t point) const {
  Words pairs = values(point);
  for (std::size_t axis = 0; axis < pairs.size(); ++axis)
    pairs[axis].insert(0, axes()[axis].key + "=");
  return join(pairs, ", ");
}

Setting Grid::file_at(Target::File file, std::size_t point) const {
  const Words point_values = values(point);
  std::vector<Override> overrides;
  for (std::size_t axis = 0; axis < point_values.size(); ++axis) {
    if (targets_[axis].file == file) overrides.push_back({targets_[axis].path, point_values[axis]});
  }
  if (file == Target::File::scenario)
    return Setting::parse(scenario_text_, short_name(request_.scenario_path), overrides);
  return Setting::parse(bench_text_, short_name(request_.bench_path.value_or("the bench")),
                        overrides);
}

Grid::Point Grid::at(std::size_t point) const {
  Scenario scenario = read_scenario(file_at(Target::File::scenario, point));
  Bench bench =
      read_bench_at(file_at(Target::File::bench, point), request_.bench_path.value_or(""));
  // If the tester plays no role, the whole run is simulated.
  bench.engine =
      scenario.play == Play::none ? Engine::model : request_.engine.value_or(bench.engine);

  TestbedOptions options = request_.options;
  const auto seed_target = std::ranges::find(targets_, Target::File::seed, &Target::file);
  if (seed_target != targets_.end()) {
    const std::optional<Amount> seed = amount_of(values(point)[seed_target - targets_.begin()]);
    if (!seed || seed->kind != Amount::Kind::whole)
      throw InputError("that is not a seed; use a whole number from 0 to 2^64 - 1");
    options.tester.seed = static_cast<std::uint64_t>(seed->count);
  }
  return {std::move(scenario), {std::move(bench), std::move(options)}};
}

void Grid::plan_every_point() {
  std::vector<bool> has_effect(targets_.size());
  std::set<std::string> engines;
  std::set<std::string> models;
  for (std::size_t point = 0; point < size_; ++point) {
    throw_if_interrupted();
    at_place("with " + label(point), [&] {
      const Point run = at(point);
      const Plan plan = make_plan(run.scenario, run.testbed);
      const Engine engine = run.testbed.bench().engine;
      engines.insert(engine_names()[static_cast<std::size_t>(engine)]);
      uses_hardware_ = uses_hardware_ || plan.network.real_time || engine == Engine::xrt ||
                       engine == Engine::dpdk;
      flow_count_ = run.scenario.flows.size();
      if (rerouting_.set.empty()) rerouting_ = plan.rerouting;
      for (std::size_t axis = 0; axis < targets_.size(); ++axis) {
        has_effect[axis] = has_effect[axis] || targets_[axis].file != Target::File::bench ||
                           affects_run(targets_[axis].path, plan, run.testbed);
      }
    });
    const Setting bench = file_at(Target::File::bench, point);
    for (const Role role : all_roles) {
      for (const Setting& device : bench.all(name_of(role))) {
        if (const auto model = device.find("model")) models.insert(model->text());
      }
    }
  }
  if (const auto unused = std::ranges::find(has_effect, false); unused != has_effect.end()) {
    const std::size_t axis = unused - has_effect.begin();
    throw InputError(
        "--vary {}: that device takes no part in the scenario; if the tester plays its role, "
        "use --vary tester.{}",
        axes()[axis].key, targets_[axis].path.back());
  }
  identity_["engine"] = join({engines.begin(), engines.end()}, ", ");
  identity_["bench"] = digest_of(short_name(request_.bench_path.value_or("")) + "\n" + bench_text_ +
                                 model_file_digests(models));
}

/// The digests of the device models that are files rather than built-in profiles.
std::string Grid::model_file_digests(const std::set<std::string>& names) const {
  std::string text;
  for (const std::string& name : names) {
    const fs::path path = fs::path(request_.bench_path.value_or("")).parent_path() / name;
    if (std::error_code ignored; fs::is_regular_file(path, ignored))
      text += digest_of(read_text_file(path.string()));
  }
  return text;
}

}  // namespace rocelab
