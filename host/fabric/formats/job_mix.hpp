#pragma once

#include "fabric/formats/line_reader.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

/// Reads a TOML file of [[job]] tables, each with [[job.step]] tables. A job size such as "25%" is
/// relative to `gpus`. Throws InputError.
std::vector<TrainingJob> read_job_mix(const Source& source, std::uint32_t gpus);
FormattedFile write_job_mix(const std::vector<TrainingJob>& jobs);

}  // namespace rocelab::fabric
