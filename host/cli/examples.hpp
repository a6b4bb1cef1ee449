#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rocelab {

/// By their paths in the folder examples/, as it was when the program was built.
std::map<std::string, std::string_view> built_in_examples();

}  // namespace rocelab
