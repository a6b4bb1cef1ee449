#include <algorithm>
#include <cmath>

#include "fabric/formats/csv_reader.hpp"
#include "fabric/formats/flow_list.hpp"

namespace rocelab::fabric {
namespace {

constexpr std::uint64_t max_bytes = 1'000'000'000'000'000;
/// The limit of GPU numbers, ids and htsim's sizes: the largest signed 32-bit integer.
constexpr std::uint32_t max_number = 0x7fff'ffff;
constexpr double max_start_ns = 1e15;

std::uint64_t picoseconds(Nanoseconds time) {
  return static_cast<std::uint64_t>(std::llround(time.count() * 1000));
}

/// Returns `list`. Throws InputError if it is empty, or if a GPU sends to itself.
FlowList checked(FlowList list) {
  if (list.flows.empty()) throw InputError("{}: has no flow; add a row for each", list.path);
  for (const ListedFlow& flow : list.flows) {
    if (flow.source == flow.destination)
      throw InputError("{}:{}: destination equals source; name another GPU", list.path, flow.line);
  }
  return list;
}

/// Reports `what` as lost if any flow sets a field that the output format lacks.
template <typename Member>
void note_loss(FormattedFile& written, const FlowList& list, Member member, const char* what) {
  if (std::ranges::any_of(
          list.flows, [&](const ListedFlow& flow) { return flow.*member != ListedFlow().*member; }))
    written.lost.emplace_back(what);
}

ListedFlow htsim_flow(const LineReader& lines, const Words& words, std::uint32_t ranks) {
  const std::size_t arrow = words[0].find("->");
  ListedFlow flow{
      .source = lines.count("source", words[0].substr(0, arrow), 0, ranks - 1),
      .destination = lines.count("destination", words[0].substr(arrow + 2), 0, ranks - 1),
      .line = lines.line()};
  for (std::size_t index = 1; index < words.size(); index += 2) {
    if (lowercase(words[index]).ends_with("trigger"))
      lines.refuse("triggers are not simulated; give the flow a \"start\" instead");
    if (index + 1 == words.size()) lines.refuse("{} has no value; add one", words[index]);
    const std::string& value = words[index + 1];
    switch (lines.parsed("key", words[index], [](std::string_view key) {
      return choose(key, {"start", "size", "id", "prio"});
    })) {
      case 0:
        // htsim gives times in picoseconds.
        flow.start = Nanoseconds(lines.number("start", value, max_start_ns * 1000) / 1000);
        break;
      case 1: flow.size = {lines.whole("size", value, 1, max_number)}; break;
      case 2: flow.id = lines.count("id", value, 1, max_number); break;
      default: flow.priority = lines.count("prio", value, 0, max_number);
    }
  }
  if (flow.size == Bytes()) lines.refuse("the flow has no \"size\"; add one, as in: size 2000000");
  return flow;
}

}  // namespace

FlowList read_csv_flows(const Source& source) {
  FlowList list{source.path};
  read_csv(source.path, source.text, {"source", "destination", "bytes"}, [&](const CsvRow& row) {
    const auto number = [&](const char* column) -> std::optional<std::uint32_t> {
      return row.whole(column, max_number);
    };
    // Any column other than the first three may be missing.
    list.flows.push_back({row.required("source", number("source")),
                          row.required("destination", number("destination")),
                          {row.required("bytes", row.whole("bytes", max_bytes))},
                          Nanoseconds(row.number("start_ns", 0, max_start_ns).value_or(0)),
                          row.line(),
                          row.text("job").value_or(""),
                          number("priority"),
                          number("port"),
                          number("id")});
  });
  return checked(std::move(list));
}

FormattedFile write_csv_flows(const FlowList& list) {
  std::string text = "source,destination,bytes,start_ns,job,priority,port,id\n";
  const auto cell = [](const std::optional<std::uint32_t>& number) {
    return number ? std::to_string(*number) : "";
  };
  for (const ListedFlow& flow : list.flows) {
    text += fmt::format("{},{},{},{},{},{},{},{}\n", flow.source, flow.destination, flow.size.count,
                        decimal(picoseconds(flow.start), 3), csv_text(flow.job),
                        cell(flow.priority), cell(flow.port), cell(flow.id));
  }
  return {text};
}

FlowList read_hpcc_flows(const Source& source) {
  LineReader lines(source);
  FlowList list{source.path};
  // Like HPCC, ignore any lines beyond the declared count. Its own sample file has some.
  const std::uint64_t count =
      lines.whole("the count of flows", lines.next().at(0), 0, Traffic::max_flows);
  while (list.flows.size() < count) {
    const Words words = lines.next_record(list.flows.size(), count, "flows");
    if (words.size() != 6)
      lines.refuse(
          "has {} columns, and forks of HPCC differ in what those mean; write source, destination, "
          "priority, port, bytes and start",
          words.size());
    // HPCC gives the start in seconds. It is rounded to whole picoseconds.
    list.flows.push_back(
        {.source = lines.count("source", words[0], 0, max_number),
         .destination = lines.count("destination", words[1], 0, max_number),
         .size = {lines.whole("bytes", words[4], 0, max_bytes)},
         .start = Nanoseconds(
             std::round(lines.number("start", words[5], max_start_ns / 1e9) * 1e12) / 1000),
         .line = lines.line(),
         .priority = lines.count("priority", words[2], 0, 7),
         .port = lines.count("port", words[3], 0, 0xffff)});
  }
  return checked(std::move(list));
}

FormattedFile write_hpcc_flows(const FlowList& list) {
  std::vector<ListedFlow> flows = list.flows;
  std::ranges::stable_sort(flows, {}, &ListedFlow::start);
  FormattedFile written{fmt::format("{}\n", flows.size())};
  for (const ListedFlow& flow : flows) {
    if (flow.size.count > 0xffff'ffff || flow.priority > 7U || flow.port > 0xffffU)
      throw InputError(
          "{}:{}: HPCC needs sizes below 4 GiB, priorities to 7 and ports to 65535; write CSV",
          list.path, flow.line);
    // The format requires a priority and a port, so flows that lack them get 3 and 100.
    written.text +=
        fmt::format("{} {} {} {} {} {}\n", flow.source, flow.destination, flow.priority.value_or(3),
                    flow.port.value_or(100), flow.size.count, decimal(picoseconds(flow.start), 12));
  }
  note_loss(written, list, &ListedFlow::job, "the flows' jobs");
  note_loss(written, list, &ListedFlow::id, "the flows' ids");
  return written;
}

FlowList read_htsim_flows(const Source& source) {
  LineReader lines(source);
  FlowList list{source.path};
  std::optional<std::uint64_t> declared_flows;
  for (Words words = lines.next(); !words.empty(); words = lines.next()) {
    const std::string key = lowercase(words[0]);
    if (key.find("->") != std::string::npos) {
      if (!list.ranks || !declared_flows)
        lines.refuse(R"(a flow comes before "Nodes" and "Connections"; put those first)");
      list.flows.push_back(htsim_flow(lines, words, list.ranks.value_or(0)));
    } else if (words.size() == 2 && key == "nodes") {
      list.ranks = lines.count("Nodes", words[1], 2, max_gpus);
    } else if (words.size() == 2 && key == "connections") {
      declared_flows = lines.whole("Connections", words[1], 0, Traffic::max_flows);
    } else if (words.size() != 2 || words[1] != "0" || (key != "triggers" && key != "failures")) {
      lines.refuse(
          "is neither a count nor a flow such as \"0->1 start 0 size 1000\"; remove it, as "
          "triggers and failures are not read");
    }
  }
  if (declared_flows != list.flows.size())
    lines.refuse("the file ends after {} flows; correct \"Connections\" to match",
                 list.flows.size());
  return checked(std::move(list));
}

FormattedFile write_htsim_flows(const FlowList& list) {
  FormattedFile written;
  std::uint32_t ranks = list.ranks.value_or(0);
  for (const ListedFlow& flow : list.flows) {
    if (flow.size.count == 0 || flow.size.count > max_number || flow.id == 0U)
      throw InputError(
          "{}:{}: htsim needs sizes from 1 byte to below 2 GiB, and ids above 0; write CSV",
          list.path, flow.line);
    ranks = std::max({ranks, flow.source + 1, flow.destination + 1});
    written.text +=
        fmt::format("{}->{}{} start {} size {}{}\n", flow.source, flow.destination,
                    flow.id ? fmt::format(" id {}", *flow.id) : "", picoseconds(flow.start),
                    flow.size.count, flow.priority ? fmt::format(" prio {}", *flow.priority) : "");
  }
  written.text.insert(0, fmt::format("Nodes {}\nConnections {}\n", ranks, list.flows.size()));
  note_loss(written, list, &ListedFlow::job, "the flows' jobs");
  note_loss(written, list, &ListedFlow::port, "the flows' ports");
  return written;
}

}  // namespace rocelab::fabric
