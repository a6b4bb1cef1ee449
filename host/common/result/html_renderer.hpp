#pragma once

#include "common/result/document.hpp"

namespace rocelab {

/// The command that made a result.
struct Origin {
  /// The command's name, such as "fabric simulate". It is the page's title if the document has no
  /// headline.
  std::string command;
  /// All that was typed after the program's name.
  Words arguments;
  std::string version;
};

/// Renders the document as one self-contained HTML file.
std::string render_html(const Document& document, const Origin& origin);

/// The page's template and scripts, by their file names. CMake generates this function.
std::map<std::string, std::string_view> page_assets();

}  // namespace rocelab
