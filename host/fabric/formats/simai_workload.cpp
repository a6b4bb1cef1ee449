#include "fabric/formats/simai_workload.hpp"

#include <algorithm>

namespace rocelab::fabric {
namespace {

constexpr std::uint64_t most_in_field = 1'000'000'000'000;
enum class Peers : std::uint8_t { by_pass, expert, expert_data };

struct Named {
  std::optional<Pattern> pattern;
  Peers peers = Peers::by_pass;
};

Named parse_collective(std::string_view text) {
  const std::string name = lowercase(text);
  const Peers peers = name.ends_with("_dp_ep") ? Peers::expert_data
                      : name.ends_with("_ep")  ? Peers::expert
                                               : Peers::by_pass;
  const std::size_t suffix =
      std::array<std::size_t, 3>{0, 3, 6}.at(static_cast<std::size_t>(peers));
  constexpr std::array<std::optional<Pattern>, 5> patterns{
      std::nullopt, Pattern::ring_allreduce, Pattern::allgather, Pattern::reduce_scatter,
      Pattern::alltoall};
  return {patterns.at(choose(name.substr(0, name.size() - suffix),
                             {"none", "allreduce", "allgather", "reducescatter", "alltoall"})),
          peers};
}

void read_head(Lines& lines, SimAiWorkload& workload) {
  workload.head = lines.next();
  const auto value_of = [&](const std::string& key, std::uint32_t usual) {
    for (std::size_t index = 1; index + 1 < workload.head.size(); ++index) {
      const std::string word = lowercase(workload.head[index]);
      if (word == key || word == key + ":")
        return lines.count(key, workload.head[index + 1], 1, most_gpus);
    }
    return usual;
  };
  workload.tensor = value_of("model_parallel_npu_group", 1);
  workload.expert = value_of("ep", 1);
  workload.pipeline = value_of("pp", 1);
  workload.gpus = value_of("all_gpus", 0);
  if (workload.gpus == 0 ||
      workload.gpus % (std::uint64_t{workload.tensor} * workload.pipeline * workload.expert) != 0)
    lines.refuse(
        "all_gpus must be a multiple of model_parallel_NPU_group, ep and pp together; correct it");
}

}  // namespace

SimAiWorkload read_simai_workload(const Source& source) {
  Lines lines(source);
  SimAiWorkload workload;
  read_head(lines, workload);
  const std::uint64_t count =
      lines.whole("the count of layers", join(lines.next(), " "), 1, 1'000'000);
  while (workload.layers.size() < count) {
    const Words words = lines.next();
    if (words.empty())
      lines.refuse("the file ends after {} layers of {}; add the rest, or correct the count",
                   workload.layers.size(), count);
    if (words.size() != 12) lines.refuse("has {} fields; give a layer 12", words.size());
    SimAiWorkload::Layer& layer =
        workload.layers.emplace_back(SimAiWorkload::Layer{words[0], words[1]});
    for (std::size_t pass = 0; pass < 3; ++pass) {
      const std::size_t first = 2 + 3 * pass;
      lines.parsed("collective", words[first + 1], parse_collective);
      layer.passes.at(pass) = {lines.whole("compute time", words[first], 0, most_in_field),
                               words[first + 1],
                               lines.whole("bytes", words[first + 2], 0, most_in_field)};
    }
    layer.update_ns = lines.whole("update time", words[11], 0, most_in_field);
  }
  return workload;
}

Written write_simai_workload(const SimAiWorkload& workload) {
  std::string text = fmt::format("{}\n{}\n", join(workload.head, " "), workload.layers.size());
  for (const SimAiWorkload::Layer& layer : workload.layers) {
    text += layer.name + "\t" + layer.dependency;
    for (const auto& [compute, collective, bytes] : layer.passes)
      text += fmt::format("\t{}\t{}\t{}", compute, collective, bytes);
    text += fmt::format("\t{}\n", layer.update_ns);
  }
  return {text};
}

TrainingJob job_of(const SimAiWorkload& workload, std::string name) {
  const std::uint32_t data = workload.gpus / workload.tensor / workload.pipeline;
  TrainingJob job{std::move(name), workload.gpus};
  for (const SimAiWorkload::Layer& layer : workload.layers) {
    job.compute += Nanoseconds(static_cast<double>(layer.update_ns));
    for (const SimAiWorkload::Pass& pass : layer.passes) {
      job.compute += Nanoseconds(static_cast<double>(pass.compute_ns));
      const auto [pattern, peers] = parse_collective(pass.collective);
      // Tensor groups are neighbours; expert groups lie within data groups.
      using Spacing = std::pair<std::uint32_t, std::uint32_t>;
      const auto [group, stride] =
          peers == Peers::expert ? Spacing{workload.expert, workload.tensor}
          : peers == Peers::expert_data
              ? Spacing{data / workload.expert, workload.tensor * workload.expert}
          : &pass == &layer.passes.back() ? Spacing{data, workload.tensor}
                                          : Spacing{workload.tensor, 1};
      if (!pattern || pass.bytes == 0 || group < 2) continue;
      const Collective step{*pattern, {pass.bytes}, group, stride};
      const auto same = std::ranges::find_if(job.collectives, [&](const Collective& other) {
        return std::tie(other.pattern, other.size, other.group, other.stride) ==
               std::tie(step.pattern, step.size, step.group, step.stride);
      });
      if (same == job.collectives.end())
        job.collectives.push_back(step);
      else
        ++same->repeats;
    }
  }
  return job;
}

}  // namespace rocelab::fabric
