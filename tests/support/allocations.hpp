#pragma once

#include <cstddef>

namespace rocelab::test {

/// How often the calling thread has called `operator new`, in a program that links allocations.cpp.
std::size_t allocations();

}  // namespace rocelab::test
