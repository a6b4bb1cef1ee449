#pragma once

#include <functional>
#include <optional>
#include <span>

#include "common/random.hpp"
#include "fabric/traffic/traffic.hpp"

namespace rocelab::fabric {

enum class Pattern : std::uint8_t {
  alltoall,
  ring_allreduce,
  tree_allreduce,
  allgather,
  reduce_scatter,
  permutation,
  incast,
  uniform,
  inference,
};

inline Words pattern_names() {
  return {"alltoall",    "ring-allreduce", "tree-allreduce", "allgather", "reduce-scatter",
          "permutation", "incast",         "uniform",        "inference"};
}

/// Whether the pattern's flows start at random times, rather than all at once.
inline bool has_random_arrivals(Pattern pattern) {
  return pattern == Pattern::uniform || pattern == Pattern::inference;
}

/// One communication step of a job. The job's ranks are divided into groups, and all groups run the
/// pattern at the same time.
struct Collective {
  Pattern pattern = Pattern::alltoall;
  /// For a collective operation, each GPU's buffer, including the part that it keeps. For
  /// `inference`, the mean KV cache of a request. Otherwise the size of one flow.
  Bytes size;
  /// The number of ranks in a group. Zero means as many as fit.
  std::uint32_t group = 0;
  /// The distance between a group's ranks. For example, group 2 and stride 2 divide four ranks into
  /// {0, 2} and {1, 3}.
  std::uint32_t stride = 1;
  /// How many times the step runs back to back. It is simulated as one step with larger flows,
  /// which loads the links in the same way.
  std::uint32_t repeats = 1;
  /// The number of senders in an incast, or the number of random arrivals.
  std::optional<std::uint32_t> count;
  /// For random arrivals, the offered load as a fraction of the senders' total rate.
  double load = 0.5;

  /// The size of each flow in an AlltoAll among this many ranks.
  Bytes bytes_per_pair(std::size_t ranks) const { return {size.count / ranks * repeats}; }
};

/// A job whose every iteration computes, and then runs its collectives one after another.
struct TrainingJob {
  std::string name;
  std::uint32_t gpus = 0;
  Nanoseconds compute{};
  std::vector<Collective> collectives;
};

/// Divides the `ranks` GPUs that start at `first` into the collective's groups. Groups of a single
/// GPU are left out.
std::vector<std::vector<Gpu>> groups_of(const Collective& collective, Gpu first,
                                        std::uint32_t ranks);

/// Calls `visit` with each flow of one group. `gpu_rate` sets the rate of random arrivals.
void for_each_flow(const Collective& collective, std::span<const Gpu> group, Rate gpu_rate,
                   Random& random, const std::function<void(const Transfer&)>& visit);

/// Throws InputError if there are too many flows to simulate individually.
void check_flow_count(std::size_t flows);

/// Expands jobs into flows. The jobs occupy consecutive GPUs, in order. Throws InputError for too
/// many flows.
Traffic traffic_of(std::span<const TrainingJob> jobs, std::uint32_t iterations, Rate gpu_rate,
                   std::uint64_t seed);

/// Throws InputError if the jobs need more than `gpus`. `topology` is the name for the message.
void check_enough_gpus(std::span<const TrainingJob> jobs, std::uint32_t gpus,
                       const std::string& topology);

}  // namespace rocelab::fabric
