#pragma once

#include "common/file_guard.hpp"

namespace rocelab::cli {

/// Tells from its content what kind of file an output is about to replace.
StoredFile recognise_file(const std::string& path);

}  // namespace rocelab::cli
