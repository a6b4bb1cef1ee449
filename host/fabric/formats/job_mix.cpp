#include "fabric/formats/job_mix.hpp"

#include <cmath>

#include "common/config/json.hpp"
#include "common/config/setting.hpp"

namespace rocelab::fabric {
namespace {

Collective step_of(const Setting& table) {
  table.allow_only({"pattern", "size", "group", "stride", "repeats", "count", "load"});
  const Setting size = table.require("size", "\"96MiB\"");
  Collective step{
      static_cast<Pattern>(table.require("pattern", "\"alltoall\"").choice(pattern_names())),
      size.bytes()};
  table.read("group", step.group, 2, max_gpus);
  table.read("stride", step.stride, 1, max_gpus);
  table.read("repeats", step.repeats, 1, 100'000);
  table.read("count", step.count, 1, Traffic::max_flows);
  if (const auto load = table.find("load")) {
    step.load = load->share();
    if (step.load == 0) load->refuse("is zero; offer some traffic");
  }
  if (static_cast<double>(step.size.count) * step.repeats > 1e16)
    size.refuse("multiplied by \"repeats\" is past the limit of 10000TB; reduce one of them");
  return step;
}

}  // namespace

std::vector<TrainingJob> read_job_mix(const Source& source, std::uint32_t gpus) {
  const Setting file = Setting::parse(source.text, source.path);
  check_format(file);
  file.allow_only({"format", "job"});
  std::vector<TrainingJob> jobs;
  for (const Setting& table : file.all("job")) {
    table.allow_only({"name", "gpus", "compute", "step"});
    const std::optional<Setting> name = table.find("name");
    TrainingJob& job =
        jobs.emplace_back(TrainingJob{name ? name->text() : fmt::format("job{}", jobs.size())});
    // A percentage is rounded down. The 1e-6 keeps a rounding error from losing a whole GPU.
    job.gpus = table.require("gpus", "1024").parsed([&](const std::string& text) {
      return static_cast<std::uint32_t>(
          trim(text).ends_with('%') ? static_cast<std::uint64_t>(parse_share(text) * gpus + 1e-6)
                                    : parse_whole(text, 1, max_gpus));
    });
    if (const auto compute = table.find("compute")) job.compute = compute->duration();
    for (const Setting& step : table.all("step")) job.collectives.push_back(step_of(step));
    if (job.collectives.empty()) table.refuse("has no step; add a table [[job.step]]");
    if (job.gpus < 2) table.refuse("has {} GPUs; give it two or more", job.gpus);
  }
  if (jobs.empty()) throw InputError("{}: has no job; add a table [[job]]", source.path);
  return jobs;
}

FormattedFile write_job_mix(const std::vector<TrainingJob>& jobs) {
  std::string text = "format = 1\n";
  for (const TrainingJob& job : jobs) {
    text +=
        fmt::format("\n[[job]]\nname = {}\ngpus = {}\ncompute = \"{}ns\"\n", trim(dump(job.name)),
                    job.gpus, in_ns(Duration(std::llround(job.compute.count() * 1000))));
    for (const Collective& step : job.collectives) {
      text += fmt::format(
          "\n[[job.step]]\npattern = \"{}\"\nsize = \"{}B\"\nstride = {}\nrepeats = {}\n",
          pattern_names()[static_cast<std::size_t>(step.pattern)], step.size.count, step.stride,
          step.repeats);
      if (step.group > 0) text += fmt::format("group = {}\n", step.group);
      if (step.count) text += fmt::format("count = {}\n", *step.count);
      if (has_random_arrivals(step.pattern)) text += fmt::format("load = {}\n", step.load);
    }
  }
  return {text};
}

}  // namespace rocelab::fabric
