#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace rocelab {

/// The processes that mpirun or srun started. Rank 0 is the leader, and the others, the followers,
/// communicate only with it. Only the thread that called `join` may use the object. The destructor
/// waits until the peers have reached theirs.
class Ranks {
 public:
  struct Message {
    enum class Kind : std::uint8_t {
      /// From a follower: its SweepIdentity, and how many points it runs at once.
      ready,
      /// To a follower: the number of a point to run.
      point,
      /// From a follower: the result of a point.
      row,
      /// From a follower: the message of an InputError.
      input_error,
      /// From a follower: the message of any other error.
      run_error,
      /// The last message that a rank sends.
      shutdown,
    };

    Kind kind = Kind::point;
    /// The destination when sending, and the source when receiving.
    std::size_t rank = 0;
    /// For `ready`, how many points the follower runs at once. For `point` and `row`, the point.
    std::uint64_t number = 0;
    /// The identity as JSON, the Row, or the error's message.
    std::string text;
  };

  /// Initialises MPI in one of the `count` processes that a launcher started. Throws InputError if
  /// MPI does not connect that many.
  static std::unique_ptr<Ranks> join(std::size_t count);

  virtual ~Ranks() = default;

  virtual std::size_t own_rank() const = 0;
  virtual std::size_t count() const = 0;
  /// The number of ranks on this machine.
  virtual std::size_t local_count() const = 0;

  virtual void send(const Message& message) = 0;
  /// Returns the next message, if one has arrived. It does not block.
  virtual std::optional<Message> receive() = 0;
};

}  // namespace rocelab
