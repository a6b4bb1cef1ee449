#include "workflows/reproduce/replay.hpp"

#include <algorithm>
#include <map>

#include "wire/frame.hpp"
#include "workflows/analysis/analyzer.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab::reproduce {
namespace {

/// Rebuilds a capture from a Port's records. Sent and received records do not arrive in time order,
/// so they are stored and sorted at the end.
class RecordTap {
 public:
  explicit RecordTap(Rig& rig)
      : subscription_(rig.port(0).listen([this, &rig](const Record& record) {
          if (rig.experiment_end() == end_of_time) keep(rig.port(0), record);
        })) {}

  void flush_to(const FrameSink& sink) {
    std::ranges::stable_sort(packets_, {}, &Entry::time);
    for (const auto& [time, route, packet] : packets_)
      sink(time, build_frame(route, packet, blank_payload()));
  }

 private:
  struct Entry {
    Time time;
    Route route;
    Packet packet;
  };

  void keep(const Port& port, const Record& record) {
    // Keep the RoCE packets of known connections. Skip the records of frames that were not on the
    // wire at that time: a sent frame that a rule withheld, and a rule's copy of a received one.
    if (!record.packet || !record.connection || (record.sent() ? record.withheld() : record.copy))
      return;
    auto known = routes_.find(*record.connection);
    if (known == routes_.end())
      known = routes_.emplace(*record.connection, port.connection(*record.connection).route).first;
    Route& route =
        packets_.emplace_back(Entry{record.first_bit, known->second, *record.packet}).route;
    if (record.received()) std::swap(route.source, route.destination);
  }

  std::map<Qpn, Route> routes_;
  std::vector<Entry> packets_;
  Subscription subscription_;
};

}  // namespace

Replayed replay(const Scenario& scenario, const MakeTestbed& make_testbed, FrameSource source) {
  // The tester has one tap and one clock.
  analysis::Analyzer analyzer({.aligns = false});
  const FrameSink sink = [&](Time time, Octets frame) {
    analyzer.add({std::chrono::round<std::chrono::nanoseconds>(time.time_since_epoch()), frame,
                  static_cast<std::uint32_t>(frame.size())});
  };
  Replayed replayed;
  {
    const std::unique_ptr<Testbed> testbed =
        make_testbed(source == FrameSource::tap ? sink : FrameSink());
    const Plan plan = make_plan(scenario, *testbed);
    const std::unique_ptr<Rig> rig = testbed->cable(plan.cabling);
    std::optional<RecordTap> records;
    if (source == FrameSource::records) records.emplace(*rig);
    replayed.result = run_plan(scenario, plan, *rig, testbed->seed());
    if (records) records->flush_to(sink);
  }
  replayed.analysis = analyzer.finish();
  return replayed;
}

}  // namespace rocelab::reproduce
