#include "fabric/traffic/patterns.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/error.hpp"

namespace rocelab::fabric {
namespace {

class Group {
 public:
  Group(const Collective& collective, std::span<const Gpu> gpus, Random& random,
        const std::function<void(const Transfer&)>& visit)
      : collective_(collective),
        gpus_(gpus),
        ranks_(static_cast<std::uint32_t>(gpus.size())),
        size_(static_cast<double>(collective.size.count)),
        random_(random),
        visit_(visit) {}

  void alltoall() {
    const Bytes each = collective_.for_each_pair(ranks_);
    for (const Gpu source : gpus_) {
      for (const Gpu destination : gpus_) {
        if (source != destination)
          visit_({source, destination, each, {}, 0, 0, collective_.repeats});
      }
    }
  }

  /// The steps of a ring use the same links, so each GPU's are one flow.
  void ring(std::uint32_t laps) {
    const std::uint32_t steps = laps * (ranks_ - 1);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank)
      send(rank, (rank + 1) % ranks_, size_ * steps / ranks_, {.rounds = steps});
  }

  /// Two binary trees carry half each, up and down at once. The leaves of one are the inner nodes
  /// of the other.
  void double_tree() {
    const std::uint32_t root = std::bit_floor(ranks_);
    const auto rounds = static_cast<std::uint32_t>(2 * std::countr_zero(root));
    for (std::uint32_t place = 1; place <= ranks_; ++place) {
      if (place == root) continue;
      std::uint32_t parent = place;
      do {
        const std::uint32_t bit = parent & -parent;
        parent = (parent - bit) | bit << 1;
      } while (parent > ranks_);
      for (const std::uint32_t tree : {0, 1}) {
        const std::uint32_t low = (place - 1 + tree) % ranks_;
        const std::uint32_t high = (parent - 1 + tree) % ranks_;
        send(low, high, size_ / 2, {.qp = tree, .rounds = rounds});
        send(high, low, size_ / 2, {.qp = tree, .rounds = rounds});
      }
    }
  }

  /// One random cycle, so that none sends to itself.
  void permutation() {
    std::vector<std::uint32_t> targets(ranks_);
    for (std::uint32_t rank = 1; rank < ranks_; ++rank)
      targets[rank] = std::exchange(targets[below(rank)], rank);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) send(rank, targets[rank], size_, {});
  }

  /// The senders are spread evenly over the group.
  void incast() {
    const std::uint32_t senders = collective_.count.value_or(ranks_ - 1);
    if (senders >= ranks_)
      throw InputError("an incast of {} senders needs more than {} GPUs; use fewer", senders,
                       ranks_);
    for (std::uint32_t sender = 1; sender <= senders; ++sender)
      send(sender * (ranks_ - 1) / senders, 0, size_, {});
  }

  void uniform(Rate gpu_rate) {
    for (std::uint32_t flow = 0; flow < collective_.count.value_or(4 * ranks_); ++flow) {
      const Nanoseconds start = next_arrival(ranks_, gpu_rate);
      const std::uint32_t source = below(ranks_);
      send(source, (source + 1 + below(ranks_ - 1)) % ranks_, size_, {.start = start, .qp = flow});
    }
  }

  /// The first half of the instances prefill, and the rest decode. A request's cache is log-normal,
  /// and each GPU of the one instance sends its shard to its like in the other.
  void inference(Rate gpu_rate) {
    const std::uint32_t shards = std::min(8U, ranks_ / 2);
    const std::uint32_t instances = ranks_ / shards;
    const std::uint32_t prefills = instances / 2;
    for (std::uint32_t request = 0; request < collective_.count.value_or(4 * instances);
         ++request) {
      const Nanoseconds start = next_arrival(prefills * shards, gpu_rate);
      const double radius = std::sqrt(-2 * std::log(random_.uniform()));
      const double cache =
          size_ * std::exp(radius * std::cos(2 * std::numbers::pi * random_.uniform()) - 0.5);
      const std::uint32_t from = below(prefills) * shards;
      const std::uint32_t to = (prefills + below(instances - prefills)) * shards;
      for (std::uint32_t shard = 0; shard < shards; ++shard)
        send(from + shard, to + shard, cache / shards, {.start = start, .qp = request});
    }
  }

 private:
  std::uint32_t below(std::uint32_t end) {
    return static_cast<std::uint32_t>(random_.between(0, end - 1));
  }

  /// Of a Poisson process.
  Nanoseconds next_arrival(std::uint32_t senders, Rate gpu_rate) {
    const double mean_gap =
        size_ * collective_.repeats / (collective_.load * senders * bytes_per_ns(gpu_rate));
    return Nanoseconds(
        std::round(std::exchange(clock_, clock_ - mean_gap * std::log(random_.uniform()))));
  }

  void send(std::uint32_t from, std::uint32_t to, double bytes, Transfer flow) {
    flow.source = gpus_[from];
    flow.destination = gpus_[to];
    flow.size = {static_cast<std::uint64_t>(std::llround(bytes * collective_.repeats))};
    flow.rounds *= collective_.repeats;
    visit_(flow);
  }

  const Collective& collective_;
  std::span<const Gpu> gpus_;
  std::uint32_t ranks_;
  double size_;
  Random& random_;
  const std::function<void(const Transfer&)>& visit_;
  double clock_ = 0;
};

void add_stage(Traffic& traffic, const Collective& collective, Gpu first, std::uint32_t ranks,
               Rate gpu_rate, Random random) {
  const auto job = static_cast<std::uint32_t>(traffic.jobs.size() - 1);
  for (const std::vector<Gpu>& group : groups_of(collective, first, ranks)) {
    if (collective.pattern == Pattern::alltoall)
      check_flows(traffic.flows.size() + group.size() * (group.size() - 1));
    for_each_flow(collective, group, gpu_rate, random, [&](const Transfer& flow) {
      traffic.flows.emplace_back(flow).job = job;
      check_flows(traffic.flows.size());
    });
  }
  traffic.stages.push_back({static_cast<std::uint32_t>(traffic.flows.size())});
}

}  // namespace

void check_flows(std::size_t flows) {
  if (flows > Traffic::most_flows) {
    throw InputError(
        "the traffic is past the limit of {} flows that are played one by one; use fewer GPUs or "
        "iterations",
        Traffic::most_flows);
  }
}

std::vector<std::vector<Gpu>> groups_of(const Collective& collective, Gpu first,
                                        std::uint32_t ranks) {
  const std::uint32_t block =
      (collective.group == 0 ? ranks : collective.group) * collective.stride;
  std::vector<std::vector<Gpu>> groups;
  for (std::uint32_t start = 0; start < ranks; start += block) {
    const std::uint32_t end = std::min(start + block, ranks);
    for (std::uint32_t lead = start;
         lead < start + collective.stride && lead + collective.stride < end; ++lead) {
      std::vector<Gpu>& group = groups.emplace_back();
      for (std::uint32_t rank = lead; rank < end; rank += collective.stride)
        group.push_back(first + rank);
    }
  }
  return groups;
}

void for_each_flow(const Collective& collective, std::span<const Gpu> group, Rate gpu_rate,
                   Random& random, const std::function<void(const Transfer&)>& visit) {
  Group ranks(collective, group, random, visit);
  switch (collective.pattern) {
    case Pattern::alltoall: ranks.alltoall(); break;
    case Pattern::ring_allreduce: ranks.ring(2); break;
    case Pattern::tree_allreduce: ranks.double_tree(); break;
    case Pattern::allgather:
    case Pattern::reduce_scatter: ranks.ring(1); break;
    case Pattern::permutation: ranks.permutation(); break;
    case Pattern::incast: ranks.incast(); break;
    case Pattern::uniform: ranks.uniform(gpu_rate); break;
    case Pattern::inference: ranks.inference(gpu_rate); break;
  }
}

Traffic traffic_of(std::span<const TrainingJob> jobs, std::uint32_t iterations, Rate gpu_rate,
                   std::uint64_t seed) {
  Traffic traffic;
  Random seeds(seed);
  Gpu first = 0;
  for (const TrainingJob& job : jobs) {
    traffic.jobs.push_back(job.name);
    const Random own = seeds.fork();
    for (std::uint32_t iteration = 0; iteration < iterations; ++iteration) {
      Random random = own;
      for (std::size_t step = 0; step < job.collectives.size(); ++step) {
        add_stage(traffic, job.collectives[step], first, job.gpus, gpu_rate, random.fork());
        traffic.stages.back().follows = iteration + step > 0;
        traffic.stages.back().delay = step == 0 ? job.compute : Nanoseconds();
      }
    }
    first += job.gpus;
  }
  return traffic;
}

void check_room(std::span<const TrainingJob> jobs, std::uint32_t gpus,
                const std::string& topology) {
  std::uint64_t needed = 0;
  for (const TrainingJob& job : jobs) needed += job.gpus;
  if (needed > gpus)
    throw InputError("the jobs need {} GPUs, and {} has {}; use a larger topology", needed,
                     topology, gpus);
}

}  // namespace rocelab::fabric
