#include "support/program.hpp"

namespace rocelab::test {

std::string program_path() { return ROCELAB_PROGRAM; }

Finished rocelab(Words arguments) {
  arguments.insert(arguments.begin(), program_path());
  return execute(arguments);
}

}  // namespace rocelab::test
