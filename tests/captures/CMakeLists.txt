rocelab_python_test(Captures.Property property_test.py $<TARGET_FILE:rocelab>)
rocelab_python_test(Captures.Cases cases_test.py $<TARGET_FILE:rocelab>)
