#include "fabric/formats/simai_workload.hpp"

#include <algorithm>

namespace rocelab::fabric {
namespace {

constexpr std::uint64_t max_field = 1'000'000'000'000;
/// The kind of group in which ranks run a collective. The suffixes _EP and _DP_EP select the expert
/// groups. Without a suffix, the weight gradient pass uses the data-parallel group, and the other
/// passes use the tensor-parallel group.
enum class GroupKind : std::uint8_t { by_pass, expert, expert_data };

struct ParsedCollective {
  std::optional<Pattern> pattern;
  GroupKind group_kind = GroupKind::by_pass;
};

ParsedCollective parse_collective(std::string_view text) {
  const std::string name = lowercase(text);
  const GroupKind group_kind = name.ends_with("_dp_ep") ? GroupKind::expert_data
                               : name.ends_with("_ep")  ? GroupKind::expert
                                                        : GroupKind::by_pass;
  // The lengths of "", "_ep" and "_dp_ep", in the order of GroupKind.
  const std::size_t suffix_length =
      std::array<std::size_t, 3>{0, 3, 6}.at(static_cast<std::size_t>(group_kind));
  constexpr std::array<std::optional<Pattern>, 5> patterns{
      std::nullopt, Pattern::ring_allreduce, Pattern::allgather, Pattern::reduce_scatter,
      Pattern::alltoall};
  return {patterns.at(choose(name.substr(0, name.size() - suffix_length),
                             {"none", "allreduce", "allgather", "reducescatter", "alltoall"})),
          group_kind};
}

void read_header(LineReader& lines, SimAiWorkload& workload) {
  workload.header = lines.next();
  const auto value_of = [&](const std::string& key, std::uint32_t fallback) {
    for (std::size_t index = 1; index + 1 < workload.header.size(); ++index) {
      const std::string word = lowercase(workload.header[index]);
      if (word == key || word == key + ":")
        return lines.count(key, workload.header[index + 1], 1, max_gpus);
    }
    return fallback;
  };
  workload.tensor = value_of("model_parallel_npu_group", 1);
  workload.expert = value_of("ep", 1);
  workload.pipeline = value_of("pp", 1);
  workload.gpus = value_of("all_gpus", 0);
  if (workload.gpus == 0 ||
      workload.gpus % (std::uint64_t{workload.tensor} * workload.pipeline * workload.expert) != 0)
    lines.refuse(
        "\"all_gpus\" must be a multiple of the product of \"model_parallel_NPU_group\", \"ep\" "
        "and \"pp\"; correct it");
}

}  // namespace

SimAiWorkload read_simai_workload(const Source& source) {
  LineReader lines(source);
  SimAiWorkload workload;
  read_header(lines, workload);
  const std::uint64_t count =
      lines.whole("the count of layers", join(lines.next(), " "), 1, 1'000'000);
  while (workload.layers.size() < count) {
    const Words words = lines.next_record(workload.layers.size(), count, "layers");
    if (words.size() != 12) lines.refuse("has {} fields; give a layer 12", words.size());
    SimAiWorkload::Layer& layer =
        workload.layers.emplace_back(SimAiWorkload::Layer{words[0], words[1]});
    for (std::size_t pass = 0; pass < 3; ++pass) {
      // The name and the dependency are followed by three fields for each pass.
      const std::size_t first = 2 + 3 * pass;
      lines.parsed("collective", words[first + 1], parse_collective);
      layer.passes.at(pass) = {lines.whole("compute time", words[first], 0, max_field),
                               words[first + 1],
                               lines.whole("bytes", words[first + 2], 0, max_field)};
    }
    layer.update_ns = lines.whole("update time", words[11], 0, max_field);
  }
  return workload;
}

FormattedFile write_simai_workload(const SimAiWorkload& workload) {
  std::string text = fmt::format("{}\n{}\n", join(workload.header, " "), workload.layers.size());
  for (const SimAiWorkload::Layer& layer : workload.layers) {
    text += layer.name + "\t" + layer.dependency;
    for (const auto& [compute, collective, bytes] : layer.passes)
      text += fmt::format("\t{}\t{}\t{}", compute, collective, bytes);
    text += fmt::format("\t{}\n", layer.update_ns);
  }
  return {text};
}

TrainingJob job_of(const SimAiWorkload& workload, std::string name) {
  const std::uint32_t data_parallel = workload.gpus / workload.tensor / workload.pipeline;
  TrainingJob job{std::move(name), workload.gpus};
  for (const SimAiWorkload::Layer& layer : workload.layers) {
    job.compute += Nanoseconds(static_cast<double>(layer.update_ns));
    for (const SimAiWorkload::Pass& pass : layer.passes) {
      job.compute += Nanoseconds(static_cast<double>(pass.compute_ns));
      const auto [pattern, group_kind] = parse_collective(pass.collective);
      // Find the group's size, and the stride between its ranks. A tensor-parallel group has
      // consecutive ranks, and expert groups subdivide data-parallel groups. A layer's last pass is
      // the weight gradient.
      using Spacing = std::pair<std::uint32_t, std::uint32_t>;
      const auto [group, stride] =
          group_kind == GroupKind::expert ? Spacing{workload.expert, workload.tensor}
          : group_kind == GroupKind::expert_data
              ? Spacing{data_parallel / workload.expert, workload.tensor * workload.expert}
          : &pass == &layer.passes.back() ? Spacing{data_parallel, workload.tensor}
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
