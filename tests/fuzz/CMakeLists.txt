# Any compiler checks that it builds. scripts/fuzz links it with Clang's libFuzzer.
add_library(capture_fuzz_target OBJECT capture_fuzzer.cpp)
target_link_libraries(capture_fuzz_target PUBLIC rocelab::analysis)
rocelab_warnings(capture_fuzz_target)

if(ROCELAB_FUZZ)
  add_executable(capture_fuzzer)
  target_link_libraries(capture_fuzzer PRIVATE capture_fuzz_target)
  target_link_options(capture_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
