#include "fabric/ston/event_log.hpp"

#include "fabric/ston/state_json.hpp"

namespace rocelab::fabric {
namespace {

std::string line_of(TraceTime now, const char* event, const Json& details) {
  Json json{{"t_ns", now.count()}, {"event", event}};
  json.update(details);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

void EventLog::disconnected(TraceTime now, const Circuit& circuit) {
  file_.write(line_of(now, "disconnect", json_of(circuit)));
}

void EventLog::connected(TraceTime now, const Circuit& circuit) {
  file_.write(line_of(now, "connect", json_of(circuit)));
}

void EventLog::started(TraceTime now, const Submission& job, const Cluster& cluster) {
  const Job& placed = cluster.jobs().at(job.id);
  Json circuits = Json::array();
  for (const Circuit& circuit : cluster.circuits_of(placed)) circuits.push_back(circuit.number);
  file_.write(line_of(now, "start",
                      {{"job", job.id}, {"gpus", gpus_json(placed)}, {"circuits", circuits}}));
}

void EventLog::finished(TraceTime now, const Submission& job, const Cluster& /*cluster*/) {
  file_.write(line_of(now, "finish", {{"job", job.id}}));
}

}  // namespace rocelab::fabric
