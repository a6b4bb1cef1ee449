#include <thread>

#include <mpi.h>

#include "common/error.hpp"
#include "workflows/sweep/ranks.hpp"

namespace rocelab {
namespace {

using namespace std::chrono_literals;

/// Return codes are not checked, because MPI's default error handler aborts the whole job.
class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &local_count_);
    MPI_Comm_free(&machine);
  }
  MpiRanks(const MpiRanks&) = delete;
  MpiRanks& operator=(const MpiRanks&) = delete;

  /// MPI_Finalize requires that no message is in flight, so exchange a last message with each peer
  /// first.
  ~MpiRanks() override {
    // Rank 0's peers are all the other ranks. Any other rank's only peer is rank 0.
    const std::size_t peers = own_rank_ == 0 ? count() - 1 : 1;
    for (std::size_t peer = 1; peer <= peers; ++peer)
      send({Message::Kind::shutdown, own_rank_ == 0 ? peer : 0});
    while (shutdowns_received_ < peers) {
      if (!receive()) std::this_thread::sleep_for(1ms);
    }
    MPI_Finalize();
  }

  std::size_t own_rank() const override { return own_rank_; }
  std::size_t count() const override { return count_; }
  std::size_t local_count() const override { return local_count_; }

  void send(const Message& message) override {
    const std::string bytes = fmt::format("{} {}", message.number, message.text);
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_CHAR, static_cast<int>(message.rank),
             static_cast<int>(message.kind), MPI_COMM_WORLD);
  }

  std::optional<Message> receive() override {
    int arrived = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, &status);
    if (arrived == 0) return {};
    int size = 0;
    MPI_Get_count(&status, MPI_CHAR, &size);
    std::string bytes(size, '\0');
    MPI_Recv(bytes.data(), size, MPI_CHAR, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    const auto kind = static_cast<Message::Kind>(status.MPI_TAG);
    if (kind == Message::Kind::shutdown) ++shutdowns_received_;
    return Message{kind, static_cast<std::size_t>(status.MPI_SOURCE),
                   std::strtoull(bytes.c_str(), nullptr, 10), bytes.substr(bytes.find(' ') + 1)};
  }

 private:
  int own_rank_ = 0;
  int count_ = 0;
  int local_count_ = 0;
  std::size_t shutdowns_received_ = 0;
};

}  // namespace

std::unique_ptr<Ranks> Ranks::join(std::size_t count) {
  std::unique_ptr<Ranks> ranks = std::make_unique<MpiRanks>();
  if (ranks->count() != count) {
    throw InputError(
        "{} processes were started, but MPI connects {}; use the mpirun of the MPI that rocelab "
        "was built with, or srun --mpi=pmix",
        count, ranks->count());
  }
  return ranks;
}

}  // namespace rocelab
