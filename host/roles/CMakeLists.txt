rocelab_library(roles
  SOURCES class_shares.cpp dcqcn.cpp rate_control.cpp reflexes.cpp replier.cpp requester.cpp responder.cpp
          responder_qp.cpp switch.cpp
  PUBLIC rocelab::port rocelab::traits)
