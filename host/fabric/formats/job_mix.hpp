#pragma once

#include "fabric/formats/lines.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

/// Tables [[job]] with tables [[job.step]]. A job's percentage is of `gpus`. Throws InputError.
std::vector<TrainingJob> read_job_mix(const Source& source, std::uint32_t gpus);
Written write_job_mix(const std::vector<TrainingJob>& jobs);

}  // namespace rocelab::fabric
