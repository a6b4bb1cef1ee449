rocelab_library(base
  SOURCES files.cpp folder_lock.cpp interrupt.cpp output_folder.cpp parallel.cpp text.cpp
  PUBLIC fmt::fmt
  PRIVATE Threads::Threads)
