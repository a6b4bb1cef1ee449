rocelab_library(soft PUBLIC rocelab::engine)
