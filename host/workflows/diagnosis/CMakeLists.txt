rocelab_library(diagnosis PUBLIC rocelab::reproduce rocelab::scenario rocelab::traits)
