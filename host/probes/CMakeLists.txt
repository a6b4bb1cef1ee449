rocelab_library(probes
  SOURCES probe.cpp receiver_ack.cpp receiver_cnp.cpp receiver_link.cpp receiver_nak.cpp samples.cpp
          self_test.cpp sender_loss.cpp sender_silence.cpp switch_latency.cpp trace.cpp
  PUBLIC rocelab::connect)
