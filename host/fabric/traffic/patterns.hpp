#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/random.hpp"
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

/// Whether its flows come at random times.
inline bool is_arrivals(Pattern pattern) { return pattern >= Pattern::uniform; }

/// One step of communication, by each group of a job's ranks at once.
struct Collective {
  Pattern pattern = Pattern::alltoall;
  /// Each GPU's buffer, its own part included; one flow; or the mean cache of an inference request.
  Bytes size;
  /// A group has this many ranks, `stride` apart. Zero is as many as there are.
  std::uint32_t group = 0;
  std::uint32_t stride = 1;
  /// Equal steps in a row share links as one long one does.
  std::uint32_t repeats = 1;
  /// Of an incast's senders, or of arrivals.
  std::optional<std::uint32_t> count;
  /// Of arrivals: what they offer, as a share of the senders' rate.
  double load = 0.5;

  /// What each flow of an AlltoAll among this many carries.
  Bytes for_each_pair(std::size_t ranks) const { return {size.count / ranks * repeats}; }
};

/// An iteration computes, and then runs its collectives in turn.
struct TrainingJob {
  std::string name;
  std::uint32_t gpus = 0;
  Nanoseconds compute{};
  std::vector<Collective> collectives;
};

/// The groups of two or more, among the ranks from `first` on.
std::vector<std::vector<Gpu>> groups_of(const Collective& collective, Gpu first,
                                        std::uint32_t ranks);

/// Calls `visit` with each flow of one group. `gpu_rate` scales the arrivals.
void for_each_flow(const Collective& collective, std::span<const Gpu> group, Rate gpu_rate,
                   Random& random, const std::function<void(const Transfer&)>& visit);

/// Throws InputError if so many flows cannot be played one by one.
void check_flows(std::size_t flows);

/// The jobs take GPUs in order. Throws InputError past the limit of flows.
Traffic traffic_of(std::span<const TrainingJob> jobs, std::uint32_t iterations, Rate gpu_rate,
                   std::uint64_t seed);

/// Throws InputError if they need more GPUs than `topology` has.
void check_room(std::span<const TrainingJob> jobs, std::uint32_t gpus, const std::string& topology);

}  // namespace rocelab::fabric
