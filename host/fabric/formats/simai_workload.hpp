#pragma once

#include <array>

#include "fabric/formats/line_reader.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

/// The contents of a SimAI workload file, which describes a training iteration layer by layer.
struct SimAiWorkload {
  struct Pass {
    std::uint64_t compute_ns = 0;
    std::string collective;
    std::uint64_t bytes = 0;
  };
  struct Layer {
    std::string name;
    std::string dependency;
    /// The forward, input gradient and weight gradient passes.
    std::array<Pass, 3> passes;
    std::uint64_t update_ns = 0;
  };

  /// The words of the first line, kept so that the file can be written back.
  Words header;
  std::uint32_t gpus = 0;
  /// The degrees of tensor, expert and pipeline parallelism.
  std::uint32_t tensor = 1;
  std::uint32_t expert = 1;
  std::uint32_t pipeline = 1;
  std::vector<Layer> layers;
};

/// Throws an InputError that names the line.
SimAiWorkload read_simai_workload(const Source& source);
FormattedFile write_simai_workload(const SimAiWorkload& workload);

/// Converts a workload to a job. Its passes run one after another, with no overlap and no transfers
/// between pipeline stages. Identical collectives are merged into one with `repeats`.
TrainingJob job_of(const SimAiWorkload& workload, std::string name);

}  // namespace rocelab::fabric
