#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

namespace rocelab::fabric {

/// Such a name is safe in a path, a shell's command and a spreadsheet.
inline bool is_host_name(std::string_view name) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  return !name.empty() && name.size() < 64 && is_plain(name.front()) &&
         std::ranges::all_of(
             name, [&](char letter) { return is_plain(letter) || letter == '-' || letter == '_'; });
}

}  // namespace rocelab::fabric
