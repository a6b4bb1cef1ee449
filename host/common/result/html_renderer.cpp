#include "common/result/html_renderer.hpp"

#include <algorithm>
#include <span>

#include <kainjow/mustache.hpp>

#include "common/result/text_renderer.hpp"

namespace rocelab {
namespace {

namespace mustache = kainjow::mustache;

constexpr const char* truncation_notice = "[result.json has the rest]";

/// All of the document's text enters the markup through this function.
std::string element(const char* tag, const std::string& text, const std::string& attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attributes, mustache::html_escape(printable(text)));
}

std::string html_of(const Document::Paragraph& paragraph) { return element("p", paragraph.text); }

std::string html_of(const Document::Names& list) {
  return element("p", fmt::format("{} {}.", list.label, join(list.names, ", ")));
}

std::string html_of(const Document::Commands& commands) {
  return element("pre", join(commands.lines, "\n"), R"( class="command")");
}

std::string html_of(const Document::Verbatim& verbatim) {
  constexpr std::size_t max_characters = 200'000;
  return element("pre", verbatim.text.substr(0, max_characters) +
                            (verbatim.text.size() > max_characters ? truncation_notice : ""));
}

std::string html_of(const Document::List& list) {
  std::string html = "<ul>";
  for (const Document::Item& item : list) {
    html += "<li>" + element("span", item.text);
    for (const std::string& note : item.notes) html += element("p", note);
    html += "</li>";
  }
  return html + "</ul>";
}

std::string html_of(const Table& table) {
  constexpr std::size_t max_rows = 2000;
  std::size_t columns = table.head.size();
  for (const Table::Row& row : table.rows) columns = std::max(columns, row.cells.size());

  std::string html = "<table><thead><tr>";
  for (const std::string& heading : table.head) html += element("th", heading);
  html += "</tr></thead><tbody>\n";
  for (const auto& [cells, tone] :
       std::span(table.rows).first(std::min(table.rows.size(), max_rows))) {
    html += "<tr>";
    for (std::size_t column = 0; column < cells.size(); ++column) {
      std::string attributes;
      if (column == table.status_column && tone != Tone::plain)
        attributes += fmt::format(R"( class="{}")", name_of(tone));
      if (column + 1 == cells.size() && cells.size() < columns)
        attributes += fmt::format(R"( colspan="{}")", columns - column);
      html += element("td", cells[column], attributes);
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table>" +
         (table.rows.size() > max_rows ? element("p", truncation_notice) : "");
}

std::string html_of(std::span<const Document::Section> sections) {
  std::string html;
  for (const auto& [heading, blocks] : sections) {
    if (blocks.empty()) continue;
    html += "<section>";
    if (!heading.empty()) html += element("h3", heading);
    for (const Document::Block& block : blocks)
      html += std::visit([](const auto& content) { return html_of(content); }, block);
    html += "</section>\n";
  }
  return html;
}

/// Escapes every "<", so that no name in a chart can close the script element that holds the JSON.
std::string script_data(const Json& json) {
  std::string escaped;
  for (const char letter : json.dump(-1, ' ', false, Json::error_handler_t::replace))
    escaped += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return escaped;
}

}  // namespace

std::string render_html(const Document& document, const Origin& origin) {
  const std::span sections(document.sections);
  const std::size_t summary_count = document.summary_sections.value_or(sections.size());
  const std::string title =
      document.headline.empty() ? "rocelab " + origin.command : document.headline;
  const std::string details = html_of(sections.subspan(summary_count));
  const Json charts = json_of(document.charts);
  std::string rerun = html_of(Document::Commands{{"rocelab " + shell_line(origin.arguments)}});
  for (const auto& [path, text] : document.attachments)
    rerun += "<details>" + element("summary", path) + element("pre", text) + "</details>\n";

  const auto assets = page_assets();
  const mustache::data data(mustache::object{{"title", printable(title)},
                                             {"tone", name_of(document.tone)},
                                             {"summary", html_of(sections.first(summary_count))},
                                             {"has_details", !details.empty()},
                                             {"details", details},
                                             {"rerun", rerun},
                                             {"version", origin.version},
                                             {"has_charts", !charts.empty()},
                                             {"charts", script_data(charts)},
                                             {"library", std::string(assets.at("chart.min.js"))},
                                             {"script", std::string(assets.at("page.js"))}});
  return mustache::mustache(std::string(assets.at("page.html"))).render(data);
}

}  // namespace rocelab
