rocelab_library(fabric
  SOURCES bisection.cpp catalogue.cpp description.cpp scenario_export.cpp
          deploy/check_cables.cpp deploy/check_configs.cpp deploy/configs.cpp deploy/lldp.cpp
          deploy/plan.cpp deploy/plan_json.cpp deploy/settings.cpp
          formats/astra_sim.cpp formats/dates.cpp formats/dot.cpp formats/flow_formats.cpp
          formats/flow_list.cpp formats/formats.cpp formats/graphml.cpp formats/htsim_topology.cpp
          formats/job_mix.cpp formats/link_list.cpp formats/sheet.cpp formats/simai_workload.cpp
          planning/contest.cpp planning/costs.cpp planning/hot_link.cpp planning/job_times.cpp
          planning/migration.cpp
          routing/audit.cpp routing/buffer_waits.cpp routing/fixed_routers.cpp routing/funnel.cpp
          routing/load_aware_router.cpp routing/paths.cpp
          simulation/alltoall.cpp simulation/bottlenecks.cpp simulation/drill.cpp
          simulation/flow_simulation.cpp simulation/outages.cpp simulation/play.cpp
          simulation/recovery.cpp simulation/watch.cpp
          ston/as_topology.cpp ston/best_mapping.cpp ston/best_placement.cpp ston/best_routes.cpp
          ston/bound.cpp ston/cluster.cpp ston/comparison.cpp ston/draft.cpp ston/event_log.cpp
          ston/exchange.cpp ston/export.cpp ston/hardware.cpp ston/job_file.cpp ston/planner.cpp
          ston/prospects.cpp ston/published.cpp
          ston/schedule.cpp ston/sharing.cpp ston/simulation.cpp ston/state_json.cpp
          ston/synthetic_jobs.cpp ston/timing.cpp ston/wiring.cpp
          topology/clos.cpp topology/graph.cpp topology/grid.cpp topology/topology.cpp
          topology/torus.cpp topology/zcube.cpp
          traffic/patterns.cpp
  PUBLIC rocelab::config Boost::headers
  PRIVATE tinyxml2::tinyxml2 yaml-cpp ${METIS_LIBRARY})
target_include_directories(rocelab_fabric SYSTEM PRIVATE ${METIS_INCLUDE_DIR} ${MUSTACHE_INCLUDE_DIR})
rocelab_embed(rocelab_fabric built_in_templates ${PROJECT_SOURCE_DIR}/templates)
# GCC 12 misreads the optional in Boost.Graph's edge iterator.
set_source_files_properties(bisection.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
