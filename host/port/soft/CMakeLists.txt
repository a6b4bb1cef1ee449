rocelab_library(soft SOURCES response_state.cpp soft_port.cpp train_set.cpp PUBLIC rocelab::port)
