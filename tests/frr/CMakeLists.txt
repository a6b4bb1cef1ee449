add_test(NAME Frr.ZCubeRoutesAroundACut
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/frr_test.py $<TARGET_FILE:rocelab>)
set_tests_properties(Frr.ZCubeRoutesAroundACut PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
