#include "fabric/traffic/patterns.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "common/error.hpp"

namespace rocelab::fabric {
namespace {

/// Generates the flows of one group of ranks, with a method for each pattern.
class FlowGenerator {
 public:
  FlowGenerator(const Collective& collective, std::span<const Gpu> gpus, Random& random,
                const std::function<void(const Transfer&)>& visit)
      : collective_(collective),
        gpus_(gpus),
        ranks_(static_cast<std::uint32_t>(gpus.size())),
        size_bytes_(static_cast<double>(collective.size.count)),
        random_(random),
        visit_(visit) {}

  void alltoall() {
    const Bytes pair_size = collective_.bytes_per_pair(ranks_);
    for (const Gpu source : gpus_) {
      for (const Gpu destination : gpus_) {
        if (source != destination)
          visit_({source, destination, pair_size, {}, 0, 0, collective_.repeats});
      }
    }
  }

  /// A ring collective; an all-reduce makes two passes. Every step uses the same links, so all that
  /// a GPU sends is merged into one flow.
  void ring(std::uint32_t passes) {
    const std::uint32_t steps = passes * (ranks_ - 1);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank)
      send(rank, (rank + 1) % ranks_, size_bytes_ * steps / ranks_, {.messages = steps});
  }

  /// A double binary tree all-reduce. Each tree carries half of the data, up and down at once. The
  /// second tree is the first shifted by one rank, so that the leaves of one are the inner nodes of
  /// the other.
  void double_tree() {
    const std::uint32_t root = std::bit_floor(ranks_);
    // A message crosses the height of the tree twice: up to the root, and down again.
    const auto messages = static_cast<std::uint32_t>(2 * std::countr_zero(root));
    for (std::uint32_t position = 1; position <= ranks_; ++position) {
      if (position == root) continue;
      // Find the parent. Positions number the tree by in-order traversal, so a position's lowest
      // set bit gives its height. Clearing that bit and setting the next higher one climbs a level.
      // Ancestors beyond the last rank are skipped.
      std::uint32_t parent = position;
      do {
        const std::uint32_t bit = parent & -parent;
        parent = (parent - bit) | bit << 1;
      } while (parent > ranks_);
      for (const std::uint32_t tree : {0, 1}) {
        const std::uint32_t child_rank = (position - 1 + tree) % ranks_;
        const std::uint32_t parent_rank = (parent - 1 + tree) % ranks_;
        send(child_rank, parent_rank, size_bytes_ / 2, {.qp = tree, .messages = messages});
        send(parent_rank, child_rank, size_bytes_ / 2, {.qp = tree, .messages = messages});
      }
    }
  }

  /// A random permutation that is a single cycle, so that no GPU sends to itself.
  void permutation() {
    std::vector<std::uint32_t> targets(ranks_);
    for (std::uint32_t rank = 1; rank < ranks_; ++rank)
      targets[rank] = std::exchange(targets[random_below(rank)], rank);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) send(rank, targets[rank], size_bytes_, {});
  }

  /// An incast to rank 0, from senders that are spread evenly over the group.
  void incast() {
    const std::uint32_t senders = collective_.count.value_or(ranks_ - 1);
    if (senders >= ranks_)
      throw InputError("an incast of {} senders needs more than {} GPUs; use fewer senders",
                       senders, ranks_);
    for (std::uint32_t sender = 1; sender <= senders; ++sender)
      send(sender * (ranks_ - 1) / senders, 0, size_bytes_, {});
  }

  void uniform(Rate gpu_rate) {
    for (std::uint32_t flow = 0; flow < collective_.count.value_or(4 * ranks_); ++flow) {
      const Nanoseconds start = next_arrival(ranks_, gpu_rate);
      const std::uint32_t source = random_below(ranks_);
      send(source, (source + 1 + random_below(ranks_ - 1)) % ranks_, size_bytes_,
           {.start = start, .qp = flow});
    }
  }

  /// KV cache transfers in disaggregated inference. The first half of the instances prefill, and
  /// the rest decode. A request's cache size is log-normal. Each GPU of the prefill instance sends
  /// its shard to the corresponding GPU of the decode instance.
  void inference(Rate gpu_rate) {
    // An instance is a copy of the model on `shards` consecutive GPUs.
    const std::uint32_t shards = std::min(8U, ranks_ / 2);
    const std::uint32_t instances = ranks_ / shards;
    const std::uint32_t prefillers = instances / 2;
    for (std::uint32_t request = 0; request < collective_.count.value_or(4 * instances);
         ++request) {
      const Nanoseconds start = next_arrival(prefillers * shards, gpu_rate);
      // The Box-Muller transform draws a standard normal z. The mean of exp(z - 0.5) is 1, so the
      // mean cache size is `size_bytes_`.
      const double radius = std::sqrt(-2 * std::log(random_.uniform()));
      const double cache_bytes =
          size_bytes_ * std::exp(radius * std::cos(2 * std::numbers::pi * random_.uniform()) - 0.5);
      const std::uint32_t from = random_below(prefillers) * shards;
      const std::uint32_t to = (prefillers + random_below(instances - prefillers)) * shards;
      for (std::uint32_t shard = 0; shard < shards; ++shard)
        send(from + shard, to + shard, cache_bytes / shards, {.start = start, .qp = request});
    }
  }

 private:
  std::uint32_t random_below(std::uint32_t end) {
    return static_cast<std::uint32_t>(random_.between(0, end - 1));
  }

  /// The time of the next arrival of a Poisson process, whose flows offer the collective's `load`
  /// of the total rate of `senders` GPUs. The first arrival is at time 0.
  Nanoseconds next_arrival(std::uint32_t senders, Rate gpu_rate) {
    const double mean_gap_ns =
        size_bytes_ * collective_.repeats / (collective_.load * senders * bytes_per_ns(gpu_rate));
    return Nanoseconds(std::round(std::exchange(
        next_arrival_ns_, next_arrival_ns_ - mean_gap_ns * std::log(random_.uniform()))));
  }

  /// Emits a flow between two ranks, scaled by the collective's repeats. `flow` has its other
  /// fields.
  void send(std::uint32_t from, std::uint32_t to, double bytes, Transfer flow) {
    flow.source = gpus_[from];
    flow.destination = gpus_[to];
    flow.size = {static_cast<std::uint64_t>(std::llround(bytes * collective_.repeats))};
    flow.messages *= collective_.repeats;
    visit_(flow);
  }

  const Collective& collective_;
  std::span<const Gpu> gpus_;
  std::uint32_t ranks_;
  double size_bytes_;
  Random& random_;
  const std::function<void(const Transfer&)>& visit_;
  double next_arrival_ns_ = 0;
};

void add_stage(Traffic& traffic, const Collective& collective, Gpu first, std::uint32_t ranks,
               Rate gpu_rate, Random random) {
  const auto job = static_cast<std::uint32_t>(traffic.jobs.size() - 1);
  for (const std::vector<Gpu>& group : groups_of(collective, first, ranks)) {
    if (collective.pattern == Pattern::alltoall)
      check_flow_count(traffic.flows.size() + group.size() * (group.size() - 1));
    for_each_flow(collective, group, gpu_rate, random, [&](const Transfer& flow) {
      traffic.flows.emplace_back(flow).job = job;
      check_flow_count(traffic.flows.size());
    });
  }
  traffic.stages.push_back({static_cast<std::uint32_t>(traffic.flows.size())});
}

}  // namespace

void check_flow_count(std::size_t flows) {
  if (flows > Traffic::max_flows) {
    throw InputError("the traffic is past the limit of {} flows; use fewer GPUs or iterations",
                     Traffic::max_flows);
  }
}

std::vector<std::vector<Gpu>> groups_of(const Collective& collective, Gpu first,
                                        std::uint32_t ranks) {
  // Each block of consecutive ranks holds `stride` interleaved groups. `leader` is a group's first
  // rank, and the group is made only if its second rank is also in the block.
  const std::uint32_t block_ranks =
      (collective.group == 0 ? ranks : collective.group) * collective.stride;
  std::vector<std::vector<Gpu>> groups;
  for (std::uint32_t start = 0; start < ranks; start += block_ranks) {
    const std::uint32_t end = std::min(start + block_ranks, ranks);
    for (std::uint32_t leader = start;
         leader < start + collective.stride && leader + collective.stride < end; ++leader) {
      std::vector<Gpu>& group = groups.emplace_back();
      for (std::uint32_t rank = leader; rank < end; rank += collective.stride)
        group.push_back(first + rank);
    }
  }
  return groups;
}

void for_each_flow(const Collective& collective, std::span<const Gpu> group, Rate gpu_rate,
                   Random& random, const std::function<void(const Transfer&)>& visit) {
  FlowGenerator generator(collective, group, random, visit);
  switch (collective.pattern) {
    case Pattern::alltoall: generator.alltoall(); break;
    case Pattern::ring_allreduce: generator.ring(/*passes=*/2); break;
    case Pattern::tree_allreduce: generator.double_tree(); break;
    case Pattern::allgather:
    case Pattern::reduce_scatter: generator.ring(/*passes=*/1); break;
    case Pattern::permutation: generator.permutation(); break;
    case Pattern::incast: generator.incast(); break;
    case Pattern::uniform: generator.uniform(gpu_rate); break;
    case Pattern::inference: generator.inference(gpu_rate); break;
  }
}

Traffic traffic_of(std::span<const TrainingJob> jobs, std::uint32_t iterations, Rate gpu_rate,
                   std::uint64_t seed) {
  Traffic traffic;
  Random seeds(seed);
  Gpu first = 0;
  for (const TrainingJob& job : jobs) {
    traffic.jobs.push_back(job.name);
    const Random job_random = seeds.fork();
    for (std::uint32_t iteration = 0; iteration < iterations; ++iteration) {
      Random random = job_random;
      for (std::size_t step = 0; step < job.collectives.size(); ++step) {
        add_stage(traffic, job.collectives[step], first, job.gpus, gpu_rate, random.fork());
        traffic.stages.back().follows_previous = iteration + step > 0;
        traffic.stages.back().delay = step == 0 ? job.compute : Nanoseconds();
      }
    }
    first += job.gpus;
  }
  return traffic;
}

void check_enough_gpus(std::span<const TrainingJob> jobs, std::uint32_t gpus,
                       const std::string& topology) {
  std::uint64_t needed = 0;
  for (const TrainingJob& job : jobs) needed += job.gpus;
  if (needed > gpus)
    throw InputError("the jobs need {} GPUs, and {} has {}; use a larger topology", needed,
                     topology, gpus);
}

}  // namespace rocelab::fabric
