#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rocelab {

/// The files of templates/ that were compiled into the program, keyed by their relative paths.
std::map<std::string, std::string_view> built_in_templates();

}  // namespace rocelab
