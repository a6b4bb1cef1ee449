foreach(suite IN ITEMS Symptoms Bounds Baselines Typical)
  add_test(NAME Verdicts.${suite} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/verdicts_test.py
                                          $<TARGET_FILE:rocelab> ${suite})
endforeach()
