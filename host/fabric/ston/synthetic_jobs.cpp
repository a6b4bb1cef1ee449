#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "common/random.hpp"
#include "fabric/ston/jobs.hpp"

namespace rocelab::fabric {

JobList synthetic_jobs(const SyntheticMix& mix, std::uint32_t gpus) {
  constexpr double mean_run_s = 3600;
  // The job sizes, all equally likely: 1 to 199, or the powers of two up to 512.
  std::vector<std::uint32_t> sizes;
  const bool uniform = mix.sizes == SyntheticMix::Sizes::uniform;
  for (std::uint32_t size = 1; size <= std::min(gpus, uniform ? 199U : 512U);
       size += uniform ? 1 : size)
    sizes.push_back(size);
  double mean_size = 0;
  for (const std::uint32_t size : sizes) mean_size += size / static_cast<double>(sizes.size());

  Random random(mix.seed);
  // Round to milliseconds, so that last-bit differences in std::log do not change the result.
  const auto exponential = [&](double mean_s) -> TraceTime {
    const double draw = random.uniform();
    return std::chrono::milliseconds(std::llround(-1000 * mean_s * std::log(draw)) + 1);
  };
  JobList list{fmt::format("{} at {:.0f}%",
                           SyntheticMix::sizes_names()[static_cast<std::size_t>(mix.sizes)],
                           100 * mix.load)};
  TraceTime now{};
  for (std::size_t index = 0; index < mix.jobs; ++index) {
    const std::uint32_t size =
        sizes[static_cast<std::size_t>(random.between(0, std::ssize(sizes) - 1))];
    list.jobs.push_back({std::to_string(index), size, now, exponential(mean_run_s), list.name});
    now += exponential(mean_run_s * mean_size / (mix.load * gpus));
  }
  return list;
}

}  // namespace rocelab::fabric
