rocelab_library(roles
  SOURCES requester.cpp responder.cpp switch.cpp
  PUBLIC rocelab::port rocelab::traits)
