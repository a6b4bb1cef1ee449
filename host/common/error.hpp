#pragma once

#include <stdexcept>
#include <string>

#include <fmt/core.h>

namespace rocelab {

/// An error whose message is written for the user: the place, the cause and the cure.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::vformat(text, fmt::make_format_args(args...))) {}
};

/// Bad usage or input. Exit status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A run that could not be made, or cannot be trusted. Exit status 3.
class RunError : public Error {
 public:
  using Error::Error;
};

/// A measurement that this tester cannot make. The rest of the run can continue.
class Unreachable : public RunError {
 public:
  using RunError::RunError;
};

/// Calls `read`, and puts `place` before the message of any InputError that it throws.
template <typename Read>
decltype(auto) at_place(const std::string& place, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
}

}  // namespace rocelab
