rocelab_python_test(Frr.ZCubeRoutesAroundACut frr_test.py $<TARGET_FILE:rocelab>)
set_tests_properties(Frr.ZCubeRoutesAroundACut PROPERTIES SKIP_RETURN_CODE 77)
