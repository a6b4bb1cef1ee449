#pragma once

#include <array>
#include <optional>

#include "config/json.hpp"
#include "report/page/page.hpp"

// The kinds of picture that a page can draw.
namespace rocelab {

struct Scale {
  std::string label;
  /// "ns", "bit/s", "bytes", "share", "times", or empty for a plain number.
  std::string unit;
  bool log = false;
  bool zero = true;
};

using Points = std::vector<std::array<double, 2>>;

struct Plot {
  struct Series {
    std::string name;
    /// Many are thinned.
    Points points;
    /// "line", "steps", "dots" or "dashed".
    std::string style = "line";
  };

  std::string title;
  std::string caption;
  Scale x;
  Scale y;
  std::vector<Series> series;
};

struct Bars {
  struct Series {
    std::string name;
    /// For each row: a number, a pair that spans, or null.
    Json values = Json::array();
    /// For each row, if they differ: "good", "bad", "open" or "plain".
    Words tone;
  };

  std::string title;
  std::string caption;
  Scale x;
  Words rows;
  std::vector<Series> series;
};

struct Ladder {
  struct Rung {
    double time_ns = 0;
    /// From the first end to the second.
    bool forward = true;
    std::string label;
    bool marked = false;
  };

  std::string title;
  std::string caption;
  std::array<std::string, 2> ends;
  std::vector<Rung> rungs;
};

struct HeatMap {
  std::string title;
  std::string caption;
  std::size_t columns = 1;
  /// Row by row: shares, or places among `names`.
  std::vector<std::optional<double>> cells;
  std::string across;
  std::string down;
  /// If the columns are times: their end.
  double span_ns = 0;
  std::optional<Words> names;
};

struct Space {
  std::string title;
  std::string caption;
  /// Within 1 of the origin, y upward. The last are the switches.
  std::vector<std::array<double, 3>> nodes;
  std::size_t switches = 0;
  struct Cable {
    std::size_t a = 0;
    std::size_t b = 0;
    std::optional<double> use;
  };
  std::vector<Cable> cables;
};

/// Each adds nothing if there is nothing to see.
void draw(const Plot& plot, Pictures& pictures);
void draw(const Bars& bars, Pictures& pictures);
void draw(const Ladder& ladder, Pictures& pictures);
void draw(const HeatMap& map, Pictures& pictures);
void draw(const Space& space, Pictures& pictures);

/// From a result's JSON alone, as far as it has their keys.
Pictures measurement_pictures(const Json& result);
Pictures run_pictures(const Json& result);
Pictures planning_pictures(const Json& result);

/// Empty if there is no such key.
const Json& member_of(const Json& object, const std::string& key);

}  // namespace rocelab
