#include "sweep/grid.hpp"

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "wire/crc.hpp"

namespace rocelab {
namespace {

namespace fs = std::filesystem;

bool among(const Words& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

std::string digest(const std::string& text) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  return fmt::format("{:016x}", crc64_of(bytes));
}

/// flow[1].qps is flow.1.qps.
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

/// Results quote their file, and must not depend on the folder that it is reached from.
std::string short_name(const std::string& path) { return fs::path(path).filename().string(); }

/// Whether a key of the bench can bear on a run.
bool takes_part(const Words& path, const Plan& plan, const Testbed& testbed) {
  const std::vector<Seat>& seats = plan.cabling.seats;
  if (path.front() == name_of(Role::network_switch))
    return plan.cabling.play != Play::network_switch || seats.size() > 2;
  if (path.front() == "link" || path.front() == "tester") return true;
  const std::string choice = path.size() > 2 ? join({path.begin() + 1, path.end() - 1}, ".") : "";
  return std::ranges::any_of(seats, [&](const Seat& seat) {
    return name_of(seat.role) == path.front() &&
           (choice.empty() || choice == std::to_string(seat.device) ||
            choice == testbed.names(seat.role).at(seat.device));
  });
}

}  // namespace

Words differences(const Terms& some, const Terms& others) {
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
  std::string spelt_out;
  for (const Axis& axis : axes()) {
    if (std::ranges::count(axes(), axis.key, &Axis::key) > 1)
      throw InputError("--vary {}: is given twice; join the values with a comma", axis.key);
    targets_.push_back(at_place("--vary " + axis.key, [&] { return target_of(axis.key); }));
    size_ *= axis.values.size();
    if (size_ > most_points) {
      throw InputError("--vary {}: brings the grid to {} points, past the limit of {}; use fewer",
                       axis.key, size_, most_points);
    }
    spelt_out += axis.key + "=" + join(axis.values, "\n") + "\n\n";
  }
  // A fault of a file's own is not to be blamed on the first point.
  Setting::parse(scenario_text_, request_.scenario_path);
  Setting::parse(bench_text_, request_.bench_path.value_or(""));

  terms_ = {{"scenario", digest(short_name(request_.scenario_path) + "\n" + scenario_text_)},
            {"grid", digest(spelt_out)},
            {"seed", std::to_string(request_.options.tester.seed)},
            {"release", ROCELAB_VERSION}};
  plan_every_point();
}

Grid::Target Grid::target_of(const std::string& key) const {
  if (key == "seed") return {Target::File::seed};
  Words path = parts_of(key);
  // Both files have a [tester].
  const bool bench_tester = key.starts_with("bench.tester.");
  if (bench_tester) path.erase(path.begin());
  if (bench_tester && path.back() == "engine" && request_.engine)
    throw InputError("--engine overrides it; keep one");

  const Words keys{"play", "duration", "warmup"};
  const Words tables{"flow", "event", "assert", "tester"};
  const Words bench_tables{"link", "sender", "switch", "receiver"};
  const bool of_bench = bench_tester || among(bench_tables, path.front());
  if (among(keys, path.front())) return {Target::File::scenario, path};
  if (!of_bench && !among(tables, path.front())) {
    Words known{"seed", "bench.tester"};
    for (const Words& more : {keys, tables, bench_tables})
      known.insert(known.end(), more.begin(), more.end());
    throw InputError("{} begins no key of a scenario or a bench, as flow does in flow.qps; {}",
                     path.front(), suggest(path.front(), known));
  }
  if (path.size() == 1 || path.back().empty())
    throw InputError("is a table; name one of its keys, as in flow.qps or receiver.cnp_interval");
  return {of_bench ? Target::File::bench : Target::File::scenario, path};
}

Words Grid::values(std::size_t point) const {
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
  const Words own = values(point);
  std::vector<Override> overrides;
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    if (targets_[axis].file == file) overrides.push_back({targets_[axis].path, own[axis]});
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
  // With no tester on the wire, all is the software engine's.
  bench.engine =
      scenario.play == Play::none ? Engine::model : request_.engine.value_or(bench.engine);

  TestbedOptions options = request_.options;
  const auto seeds = std::ranges::find(targets_, Target::File::seed, &Target::file);
  if (seeds != targets_.end()) {
    const std::optional<Amount> seed = amount_of(values(point)[seeds - targets_.begin()]);
    if (!seed || seed->kind != Amount::Kind::whole)
      throw InputError("that is not a seed; use a whole number from 0 to 2^64 - 1");
    options.tester.seed = static_cast<std::uint64_t>(seed->count);
  }
  return {std::move(scenario), {std::move(bench), std::move(options)}};
}

void Grid::plan_every_point() {
  std::vector<bool> matters(targets_.size());
  std::set<std::string> engines;
  std::set<std::string> models;
  for (std::size_t point = 0; point < size_; ++point) {
    throw_if_interrupted();
    at_place("with " + label(point), [&] {
      const Point run = at(point);
      const Plan plan = make_plan(run.scenario, run.testbed);
      const Engine engine = run.testbed.bench().engine;
      engines.insert(engine_names()[static_cast<std::size_t>(engine)]);
      live_ = live_ || plan.network.live || engine == Engine::xrt || engine == Engine::dpdk;
      flows_ = run.scenario.flows.size();
      if (rerouting_.set.empty()) rerouting_ = plan.rerouting;
      for (std::size_t axis = 0; axis < targets_.size(); ++axis) {
        matters[axis] = matters[axis] || targets_[axis].file != Target::File::bench ||
                        takes_part(targets_[axis].path, plan, run.testbed);
      }
    });
    const Setting bench = file_at(Target::File::bench, point);
    for (const Role role : all_roles) {
      for (const Setting& device : bench.all(name_of(role))) {
        if (const auto model = device.find("model")) models.insert(model->text());
      }
    }
  }
  if (const auto idle = std::ranges::find(matters, false); idle != matters.end()) {
    const std::size_t axis = idle - matters.begin();
    throw InputError(
        "--vary {}: that device takes no part in the scenario; where the tester plays its role, "
        "vary tester.{}",
        axes()[axis].key, targets_[axis].path.back());
  }
  terms_["engine"] = join({engines.begin(), engines.end()}, ", ");
  terms_["bench"] = digest(short_name(request_.bench_path.value_or("")) + "\n" + bench_text_ +
                           fingerprints(models));
}

/// The text of those models that are files.
std::string Grid::fingerprints(const std::set<std::string>& names) const {
  std::string text;
  for (const std::string& name : names) {
    const fs::path path = fs::path(request_.bench_path.value_or("")).parent_path() / name;
    if (std::error_code ignored; fs::is_regular_file(path, ignored))
      text += digest(read_text_file(path.string()));
  }
  return text;
}

}  // namespace rocelab
