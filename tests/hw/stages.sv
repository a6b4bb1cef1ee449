// Every bench of a stage. Only the one that name_i spells has a clock.
module stages import layout_pkg::*, bench_pkg::*; (
  input  logic         clk_i,
  input  logic [255:0] name_i,
  output logic         ended_o
);
  localparam stamp_t Reset = 16;
  localparam stamp_t Swept = Reset + stamp_t'(Connections);
  localparam stamp_t Stops = 20000;
  localparam stamp_t Ends = Stops + 3000;

  stamp_t now_q;
  bench_t bench;

  always_ff @(posedge clk_i) now_q <= now_q + 1'b1;

  assign bench = '{rst: now_q < Reset, go: now_q > Swept + 8 && now_q < Stops, over: now_q == Ends, now: now_q,
                   sweep: {now_q >= Reset && now_q < Swept, connection_t'(now_q - Reset)}};
  assign ended_o = now_q > Ends;

  `define BENCH(stage) stage``_bench u_``stage (.clk_i(clk_i && name_i == 256'(`"stage`")), .b_i(bench));

  `BENCH(frame_fifo)
  `BENCH(crossing_fifo)
  `BENCH(timed_queue)
  `BENCH(timer_tree)
  `BENCH(icrc_insert)
  `BENCH(time_base)
  `BENCH(train_timers)
  `BENCH(nak_rewinder)
  `BENCH(parked_trains)
  `BENCH(train_scheduler)
  `BENCH(pause_timers)
  `BENCH(pause_sender)
  `BENCH(command_decoder)
  `BENCH(rule_table)
  `BENCH(held_frames)
  `BENCH(raw_sender)
  `BENCH(read_server)
  `BENCH(tx_arbiter)
  `BENCH(header_builder)
  `BENCH(frame_builder)
  `BENCH(departure_gate)
  `BENCH(rx_parser)
  `BENCH(payload_checker)
  `BENCH(connection_lookup)
  `BENCH(responder)
  `BENCH(forward_intake)
  `BENCH(forward_queue)
  `BENCH(queue_marker)
  `BENCH(record_packer)
  `BENCH(histogram)
  `BENCH(round_trip_timer)
  `BENCH(ring_bursts)
endmodule
