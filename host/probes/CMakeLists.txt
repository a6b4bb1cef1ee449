rocelab_library(probes
  SOURCES probe.cpp receiver_ack.cpp receiver_cnp.cpp receiver_link.cpp receiver_nak.cpp samples.cpp
          self_test.cpp sender_loss.cpp sender_silence.cpp switch_latency.cpp trace.cpp
          outflow.cpp sender_classes.cpp sender_cuts.cpp sender_dcqcn.cpp sender_increases.cpp
          sender_loss_stall.cpp sender_pause.cpp sender_read_gap.cpp sender_scope.cpp sender_window.cpp
          experiments.cpp path.cpp rehearsal.cpp stairs.cpp validity.cpp
          switch_classes.cpp switch_curve.cpp switch_depths.cpp switch_marking.cpp switch_path.cpp
          switch_queue.cpp switch_sampler.cpp switch_thresholds.cpp switch_watchdog.cpp
          switch_window.cpp
  PUBLIC rocelab::connect)
target_sources(rocelab_probes PRIVATE
  receiver_cache.cpp receiver_cnp_limit.cpp receiver_drain.cpp receiver_migreq.cpp receiver_rnr.cpp
  receiver_strain.cpp)
