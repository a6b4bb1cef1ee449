#include "common/error.hpp"
#include "workflows/sweep/ranks.hpp"

namespace rocelab {

std::unique_ptr<Ranks> Ranks::join(std::size_t count) {
  throw InputError(
      "this is one of {} processes, but rocelab was built without MPI; install libopenmpi-dev and "
      "build again, or start one process",
      count);
}

}  // namespace rocelab
