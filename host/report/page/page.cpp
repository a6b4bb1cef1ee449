#include "report/page/page.hpp"

#include <algorithm>

#include <kainjow/mustache.hpp>

#include "report/page/drawing.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

const char* tone_of(const Json& result) {
  Json word;
  for (const char* key : {"verdict", "outcome", "result"}) word = result.value(key, word);
  if (word == "healthy" || word == "complete" || word == "same") return "good";
  if (word == "fault" || word == "interaction" || word == "failed" || word == "incomplete" ||
      word == "differs")
    return "bad";
  if (word.is_string()) return "open";
  if (result.contains("findings")) return result["findings"].empty() ? "good" : "bad";
  return result.value("unfinished", 0) > 0 ? "bad" : "";
}

struct Parts {
  std::string heading;
  std::string lead;
  std::string rest;
};

/// A first line that is a sentence, or that stands alone, is the verdict. What follows leads the
/// page, up to the first long table and without Wireshark's filters.
Parts parts_of(const std::string& text, const std::string& command) {
  constexpr std::ptrdiff_t longest_paragraph = 10;
  constexpr std::size_t longest_lead = 2500;
  constexpr std::size_t longest_rest = 200'000;
  const std::string first = text.substr(0, text.find('\n'));
  const bool has_heading =
      first.starts_with("Verdict") ||
      (first.size() < 100 && !first.starts_with(' ') && first.find(". ") == std::string::npos &&
       first.ends_with('.')) ||
      (first.size() < 120 && !first.starts_with(' ') && first.size() == text.find("\n\n"));
  const std::string body = text.substr(
      std::min(text.find_first_not_of('\n', has_heading ? first.size() : 0), text.size()));
  std::size_t cut = 0;
  while (cut < body.size()) {
    const std::size_t end = std::min(body.find("\n\n", cut), body.size());
    if (std::ranges::count(std::string_view(body).substr(cut, end - cut), '\n') >
            longest_paragraph ||
        end > longest_lead)
      break;
    cut = std::min(end + 2, body.size());
  }
  std::string lead;
  for (const std::string_view line : lines_of(std::string_view(body).substr(0, cut))) {
    if (!trim(line).starts_with("Filter: ")) lead += std::string(line) + "\n";
  }
  lead.erase(lead.find_last_not_of('\n') + 1);
  if (body.find("Filter: ") < cut) cut = 0;
  return {has_heading ? first : "rocelab " + command, lead,
          body.substr(cut, longest_rest) +
              (body.size() - cut > longest_rest ? "\n[result.json has the rest]" : "")};
}

/// With no "<", so that nothing in it can end its element.
std::string script_data(const Pictures& pictures) {
  std::string text = "[";
  for (const Picture& picture : pictures) {
    text += text.size() > 1 ? ",\n" : "";
    for (const char letter : picture.json)
      text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  return text + "]";
}

}  // namespace

std::string page_of(const Document& document, const Pictures& more, const Recipe& recipe) {
  namespace mustache = kainjow::mustache;
  constexpr std::size_t largest_result = 128 << 20;
  const Json result =
      document.json.size() < largest_result ? Json::parse(document.json) : Json::object();
  Pictures pictures = measurement_pictures(result);
  pictures.insert(pictures.end(), more.begin(), more.end());
  for (const auto draw : {run_pictures, planning_pictures})
    std::ranges::move(draw(result), std::back_inserter(pictures));

  const auto assets = page_assets();
  const auto [heading, lead, rest] = parts_of(printable(document.text), recipe.command);
  mustache::data data;
  const auto set = [&](const char* key, std::string_view text) {
    data.set(key, text.empty() ? mustache::data(false) : mustache::data(std::string(text)));
  };
  set("heading", heading);
  set("lead", lead);
  set("rest", rest);
  set("tone", tone_of(result));
  set("command", "rocelab " + printable(shell_line(recipe.arguments)));
  set("version", recipe.version);
  set("pictures", script_data(pictures));
  set("library", assets.at("chart.min.js"));
  set("script", assets.at("page.js"));
  data.set("has_pictures", !pictures.empty());
  mustache::list files;
  for (const auto& [name, text] : recipe.files)
    files.emplace_back(mustache::object{{"name", printable(name)}, {"text", printable(text)}});
  data.set("files", files);
  return mustache::mustache(std::string(assets.at("page.html"))).render(data);
}

}  // namespace rocelab
