#pragma once

#include <map>

#include "base/text.hpp"
#include "report/document.hpp"

namespace rocelab {

/// What a page draws, as the JSON that its script takes.
struct Picture {
  std::string json;
};
using Pictures = std::vector<Picture>;

/// How a result came about.
struct Recipe {
  /// As in "fabric simulate"; and all the words that were typed.
  std::string command;
  Words arguments;
  /// The texts of its benches and scenarios, by their paths.
  std::map<std::string, std::string> files;
  std::string version;
};

/// One HTML file that needs nothing else. It has the pictures that the result's JSON gives, and
/// then `more`.
std::string page_of(const Document& document, const Pictures& more, const Recipe& recipe);

/// By their names.
std::map<std::string, std::string_view> page_assets();

}  // namespace rocelab
