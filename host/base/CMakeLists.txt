rocelab_library(base SOURCES files.cpp folder_lock.cpp interrupt.cpp text.cpp PUBLIC fmt::fmt)
