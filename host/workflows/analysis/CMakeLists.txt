rocelab_library(analysis PUBLIC rocelab::capture rocelab::traits)
