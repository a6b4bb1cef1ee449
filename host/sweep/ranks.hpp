#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace rocelab {

/// The processes that mpirun or srun has started. Rank 0 leads, and the others speak to it alone.
/// Only the thread that joined may use it. Destroying it waits until its peers do the same.
class Ranks {
 public:
  struct Message {
    enum class Kind : std::uint8_t {
      /// A follower's Terms, and how many points it runs at once.
      ready,
      /// To a follower, and its answer.
      point,
      row,
      /// A follower's InputError, and any other error.
      refusal,
      failure,
      /// The last that a rank sends, as it is destroyed.
      farewell,
    };

    Kind kind = Kind::point;
    /// Whom it goes to, or came from.
    std::size_t rank = 0;
    std::uint64_t number = 0;
    std::string text;
  };

  /// Starts MPI, where a launcher has started `count` processes. Throws InputError if they cannot
  /// reach each other.
  static std::unique_ptr<Ranks> join(std::size_t count);

  virtual ~Ranks() = default;

  virtual std::size_t own() const = 0;
  virtual std::size_t count() const = 0;
  /// How many are on this machine.
  virtual std::size_t local_count() const = 0;

  virtual void send(const Message& message) = 0;
  /// Does not wait.
  virtual std::optional<Message> receive() = 0;
};

}  // namespace rocelab
