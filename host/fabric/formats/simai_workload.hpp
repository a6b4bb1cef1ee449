#pragma once

#include <array>

#include "fabric/formats/lines.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

struct SimAiWorkload {
  struct Pass {
    std::uint64_t compute_ns = 0;
    std::string collective;
    std::uint64_t bytes = 0;
  };
  struct Layer {
    std::string name;
    std::string dependency;
    /// Forward, input gradient and weight gradient.
    std::array<Pass, 3> passes;
    std::uint64_t update_ns = 0;
  };

  /// The words of the first line, and what they say.
  Words head;
  std::uint32_t gpus = 0;
  std::uint32_t tensor = 1;
  std::uint32_t expert = 1;
  std::uint32_t pipeline = 1;
  std::vector<Layer> layers;
};

/// Throws an InputError that names the line.
SimAiWorkload read_simai_workload(const Source& source);
Written write_simai_workload(const SimAiWorkload& workload);

/// Its passes in turn, with no overlap and no sends between pipeline stages. Equal collectives
/// become one that repeats.
TrainingJob job_of(const SimAiWorkload& workload, std::string name);

}  // namespace rocelab::fabric
