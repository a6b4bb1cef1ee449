rocelab_library(sweep EXCLUDE mpi_ranks.cpp without_mpi.cpp
  PUBLIC rocelab::bench
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
target_compile_definitions(rocelab_sweep PRIVATE ROCELAB_VERSION="${PROJECT_VERSION}")
if(ROCELAB_HAS_MPI)
  target_sources(rocelab_sweep PRIVATE mpi_ranks.cpp)
  target_link_libraries(rocelab_sweep PRIVATE MPI::MPI_CXX)
  # Linked to nothing, and built so that the linters see it.
  rocelab_library(without_mpi FILES without_mpi.cpp PRIVATE rocelab::sweep)
else()
  target_sources(rocelab_sweep PRIVATE without_mpi.cpp)
endif()
