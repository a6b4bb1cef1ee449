# These use the program as its users do: from its manual, in a browser, installed, with clashing
# file names, and with Ctrl-C.
foreach(name IN ITEMS Manual Pages Installed Outputs Stopping)
  string(TOLOWER ${name} file)
  rocelab_python_test(Users.${name} ${file}_test.py ${PROJECT_BINARY_DIR})
endforeach()
