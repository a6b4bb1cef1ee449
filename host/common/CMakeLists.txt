rocelab_library(common PUBLIC Boost::headers fmt::fmt PRIVATE Threads::Threads)
# A switch that misses a value of its enumeration is an error in every build.
target_compile_options(rocelab_common PUBLIC -Werror=switch)
add_subdirectory(config)
add_subdirectory(result)
add_subdirectory(command)
