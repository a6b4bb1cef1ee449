#pragma once

#include <variant>

#include "common/config/json.hpp"
#include "common/text.hpp"

// The kinds of chart that a result's page can show. assets/page.js draws them.
namespace rocelab {

/// How a result, a row of a table or a bar of a chart turned out. The renderers show it as colour.
enum class Tone : std::uint8_t { plain, good, warning, bad };

/// The page's style sheet and script use these names.
inline const char* name_of(Tone tone) {
  return std::array{"plain", "good", "warning", "bad"}.at(static_cast<std::size_t>(tone));
}

struct ChartAxis {
  std::string label;
  /// "ns", "bit/s", "bytes", "share", "times", or empty for a plain number.
  std::string unit;
  bool logarithmic = false;
  bool from_zero = true;
};

/// Pairs of x and y.
using Points = std::vector<std::array<double, 2>>;

struct Plot {
  struct Series {
    std::string name;
    /// A long series is thinned before it is drawn.
    Points points;
    /// "line", "steps", "dots" or "dashed".
    std::string style = "line";
  };

  std::string title;
  std::string caption;
  ChartAxis x;
  ChartAxis y;
  std::vector<Series> series;
};

/// Horizontal bars. Each row has one bar of each series.
struct Bars {
  struct Series {
    std::string name;
    /// For each row: a number, a pair of numbers for an interval, or null for no bar.
    Json values = Json::array();
    /// The name of each row's tone. If it is empty, the whole series has one colour.
    Words tones;
  };

  std::string title;
  std::string caption;
  ChartAxis x;
  /// The label of each row.
  Words rows;
  std::vector<Series> series;

  /// Appends a value to the series of this name, which is created if it is new.
  Series& add_value(const std::string& name, const Json& value);
  /// For a chart with one series: appends a row with its bar.
  void add_row(const std::string& row, const Json& value, std::optional<Tone> tone = {});
};

/// A sequence diagram of the frames between two ends.
struct Ladder {
  /// One frame, drawn as an arrow.
  struct Rung {
    double time_ns = 0;
    /// Whether the frame goes from the first end to the second.
    bool forward = true;
    std::string label;
    bool highlighted = false;
  };

  std::string title;
  std::string caption;
  /// The labels of the left and the right end.
  std::array<std::string, 2> ends;
  std::vector<Rung> rungs;
};

struct HeatMap {
  std::string title;
  std::string caption;
  std::size_t columns = 1;
  /// The cells, row by row. Each is a share from 0 to 1, or an index into `names` if there are any.
  std::vector<std::optional<double>> cells;
  std::string x_label;
  std::string y_label;
  /// If the columns are steps of time, this is the time at which the last one ends.
  double span_ns = 0;
  std::optional<Words> names;
};

/// A topology in three dimensions.
struct Graph3d {
  struct Cable {
    /// The cable's two ends, as indexes into `nodes`.
    std::size_t a = 0;
    std::size_t b = 0;
    std::optional<double> utilization;
  };

  std::string title;
  std::string caption;
  /// Each coordinate is from about -1 to 1, and y points up. The switches come last.
  std::vector<std::array<double, 3>> nodes;
  /// How many of the nodes are switches.
  std::size_t switches = 0;
  std::vector<Cable> cables;
};

using Chart = std::variant<Plot, Bars, Ladder, HeatMap, Graph3d>;
using Charts = std::vector<Chart>;

/// The array that the page's script reads. A chart with no data is left out.
Json json_of(const Charts& charts);

}  // namespace rocelab
