set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# -O3 builds a third slower and runs no faster.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

option(ROCELAB_WERROR "Treat compiler warnings as errors" OFF)

# Most of a file's time, in the compiler and in clang-tidy, goes into its headers. So the names that
# are private to a file must differ within its library.
option(ROCELAB_UNITY "Compile several files at once; a whole build is faster, and a change slower" ON)

option(ROCELAB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

option(ROCELAB_COVERAGE "Count the lines of the design that run; see scripts/coverage" OFF)

# GCC collects no garbage until it holds 1 GiB, which few of our files reach.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>)
# Otherwise Clang refuses a precompiled header that comes from ccache.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The base directory lets two checkouts share results. Without this sloppiness, ccache stores nothing
  # that uses a precompiled header. The tunable gives the compiler's heap huge pages.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros GLIBC_TUNABLES=glibc.malloc.hugetlb=1 ${CCACHE})
endif()

# An edit to one library relinks many programs, and LLD links several times faster than GNU ld.
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld ROCELAB_HAS_LLD)
if(ROCELAB_HAS_LLD)
  add_link_options(-fuse-ld=lld)
endif()
