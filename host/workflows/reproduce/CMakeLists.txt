rocelab_library(reproduce PUBLIC rocelab::analysis rocelab::scenario)
