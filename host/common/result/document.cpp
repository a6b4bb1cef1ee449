#include "common/result/document.hpp"

namespace rocelab {

void Table::truncate(std::size_t max_rows) {
  if (rows.size() <= max_rows) return;
  const std::size_t more = rows.size() - max_rows;
  rows.resize(max_rows);
  add({fmt::format("({} more; --json lists them all)", more)});
}

Document& Document::section(std::string heading) {
  sections.push_back({std::move(heading)});
  return *this;
}

Document& Document::details(std::string heading) {
  if (!summary_sections) summary_sections = sections.size();
  return section(std::move(heading));
}

Document& Document::list(const Words& items) {
  std::vector<Block>& blocks = sections.back().blocks;
  for (const std::string& text : items) {
    if (blocks.empty() || !std::holds_alternative<List>(blocks.back())) blocks.emplace_back(List());
    std::get<List>(blocks.back()).push_back({text});
  }
  return *this;
}

Document& Document::names(std::string label, Words all) {
  if (!all.empty()) sections.back().blocks.emplace_back(Names{std::move(label), std::move(all)});
  return *this;
}

Document& Document::commands(Words lines) {
  if (!lines.empty()) sections.back().blocks.emplace_back(Commands{std::move(lines)});
  return *this;
}

Document& Document::verbatim(std::string text) {
  sections.back().blocks.emplace_back(Verbatim{std::move(text)});
  return *this;
}

Document& Document::table(Table content) {
  if (!content.rows.empty()) sections.back().blocks.emplace_back(std::move(content));
  return *this;
}

Document& Document::facts(const std::vector<Words>& rows) {
  Table content;
  for (const Words& row : rows) content.add(row);
  return table(std::move(content));
}

std::string render_json(const Document& document) {
  if (document.preformatted_json) return *document.preformatted_json;
  Json json{{"format", format_version}};
  json.update(document.json);
  return dump(json);
}

}  // namespace rocelab
