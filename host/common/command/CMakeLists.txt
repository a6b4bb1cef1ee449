rocelab_library(command PUBLIC rocelab::result PRIVATE Boost::program_options)
target_compile_definitions(rocelab_command PUBLIC ROCELAB_VERSION="${PROJECT_VERSION}")
