rocelab_library(fabric
  SOURCES bottlenecks.cpp dates.cpp flow_file.cpp flow_simulation.cpp sharing.cpp sheet.cpp torus.cpp
          ston/best_mapping.cpp ston/best_placement.cpp ston/best_routes.cpp ston/bound.cpp
          ston/cluster.cpp ston/comparison.cpp ston/event_log.cpp ston/exchange.cpp ston/export.cpp
          ston/hardware.cpp ston/job_file.cpp ston/planner.cpp ston/published.cpp ston/schedule.cpp
          ston/simulation.cpp ston/state_json.cpp ston/synthetic_jobs.cpp ston/timing.cpp
          ston/wiring.cpp
  PUBLIC rocelab::wire nlohmann_json::nlohmann_json
  PRIVATE Threads::Threads)
