#include "config/json.hpp"

#include "base/error.hpp"
#include "base/files.hpp"

namespace rocelab {

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json parse_json(std::string_view text, const std::string& path, std::string_view cure) {
  static constexpr int deepest = 64;
  try {
    // The parser's own callback for this takes quadratic time.
    int depth = 0;
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char letter = text[at];
      at += quoted && letter == '\\' ? 1 : 0;
      quoted = quoted != (letter == '"');
      depth += quoted                           ? 0
               : letter == '[' || letter == '{' ? 1
               : letter == ']' || letter == '}' ? -1
                                                : 0;
      if (depth > deepest)
        throw InputError("{}: is nested more than {} deep; {}", path, deepest, cure);
    }
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError("{}: is not JSON: {}; {}", path, cause.substr(cause.find(' ') + 1, 200), cure);
  }
}

Json read_json_file(const std::string& path, std::string_view cure) {
  constexpr std::size_t most_mib = 512;
  return parse_json(read_text_file(path, most_mib), path, cure);
}

}  // namespace rocelab
