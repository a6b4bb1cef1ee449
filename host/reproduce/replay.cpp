#include "reproduce/replay.hpp"

#include <algorithm>
#include <map>

#include "analysis/analyzer.hpp"
#include "scenario/run.hpp"
#include "wire/frame.hpp"

namespace rocelab::reproduce {
namespace {

/// Keeps the headers of a Port's frames, whose two directions come in no common order.
class RecordTap {
 public:
  explicit RecordTap(Rig& rig)
      : subscription_(rig.port(0).listen([this, &rig](const Record& record) {
          if (rig.experiment_end() == end_of_time) keep(rig.port(0), record);
        })) {}

  void pour(const FrameSink& sink) {
    std::ranges::stable_sort(kept_, {}, &Kept::time);
    for (const auto& [time, route, packet] : kept_)
      sink(time, build_frame(route, packet, blank_payload()));
  }

 private:
  struct Kept {
    Time time;
    Route route;
    Packet packet;
  };

  void keep(const Port& port, const Record& record) {
    if (!record.packet || !record.connection || (record.sent() ? record.withheld() : record.copy))
      return;
    auto known = routes_.find(*record.connection);
    if (known == routes_.end())
      known = routes_.emplace(*record.connection, port.connection(*record.connection).route).first;
    Route& route = kept_.emplace_back(Kept{record.first_bit, known->second, *record.packet}).route;
    if (record.received()) std::swap(route.source, route.destination);
  }

  std::map<Qpn, Route> routes_;
  std::vector<Kept> kept_;
  Subscription subscription_;
};

}  // namespace

Replayed replay(const Scenario& scenario, const MakeTestbed& make, Witness witness) {
  analysis::Analyzer analyzer;
  const FrameSink sink = [&](Time time, Octets frame) {
    analyzer.add({std::chrono::round<std::chrono::nanoseconds>(time.time_since_epoch()), frame,
                  static_cast<std::uint32_t>(frame.size())});
  };
  Replayed replayed;
  {
    const std::unique_ptr<Testbed> testbed = make(witness == Witness::tap ? sink : FrameSink());
    const Plan plan = make_plan(scenario, *testbed);
    const std::unique_ptr<Rig> rig = testbed->cable(plan.cabling);
    std::optional<RecordTap> records;
    if (witness == Witness::records) records.emplace(*rig);
    replayed.result = run_plan(scenario, plan, *rig, testbed->seed());
    if (records) records->pour(sink);
  }
  replayed.seen = analyzer.finish();
  return replayed;
}

}  // namespace rocelab::reproduce
