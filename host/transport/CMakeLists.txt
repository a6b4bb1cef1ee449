rocelab_library(transport PUBLIC rocelab::soft)
