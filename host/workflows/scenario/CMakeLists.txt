rocelab_library(scenario PUBLIC rocelab::endpoint)
