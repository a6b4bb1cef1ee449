rocelab_library(soft
  SOURCES command.cpp forward_queue.cpp pauses.cpp read_server.cpp response_state.cpp soft_engine.cpp
          soft_port.cpp soft_receive.cpp soft_send.cpp soft_statistics.cpp train_set.cpp
  PUBLIC rocelab::port)
