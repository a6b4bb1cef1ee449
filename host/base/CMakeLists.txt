rocelab_library(base SOURCES files.cpp interrupt.cpp text.cpp PUBLIC fmt::fmt)
