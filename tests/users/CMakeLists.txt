# These use the program as its users do: from its manual, in a browser, installed, with clashing
# file names, and with Ctrl-C.
foreach(name IN ITEMS Manual Pages Installed Outputs Stopping)
  string(TOLOWER ${name} file)
  add_test(NAME Users.${name}
           COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${file}_test.py ${PROJECT_BINARY_DIR})
  set_tests_properties(Users.${name} PROPERTIES TIMEOUT 900)
endforeach()
