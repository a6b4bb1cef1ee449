#include "common/config/json.hpp"

#include "common/error.hpp"
#include "common/files.hpp"

namespace rocelab {

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json parse_json(std::string_view text, const std::string& path, std::string_view cure) {
  static constexpr int max_depth = 64;
  try {
    // Limit the nesting first, so that deep input cannot overflow the stack. The parser's own
    // callback could do this, but takes quadratic time.
    int depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char letter = text[at];
      if (in_string && letter == '\\') ++at;
      if (letter == '"') in_string = !in_string;
      if (in_string) continue;
      if (letter == '[' || letter == '{') ++depth;
      if (letter == ']' || letter == '}') --depth;
      if (depth > max_depth)
        throw InputError("{}: is nested more than {} deep; {}", path, max_depth, cure);
    }
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    // Drop the library's prefix, such as "[json.exception.parse_error.101]".
    throw InputError("{}: is not JSON: {}; {}", path, cause.substr(cause.find(' ') + 1, 200), cure);
  }
}

Json read_json_file(const std::string& path, std::string_view cure) {
  return parse_json(read_text_file(path, max_json_mib), path, cure);
}

}  // namespace rocelab
