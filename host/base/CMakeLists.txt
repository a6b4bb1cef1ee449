rocelab_library(base
  SOURCES file_guard.cpp files.cpp folder_lock.cpp interrupt.cpp output_folder.cpp parallel.cpp
          results_folder.cpp temporary_path.cpp text.cpp
  PUBLIC fmt::fmt
  PRIVATE Threads::Threads)
