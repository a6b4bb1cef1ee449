// Writes each port's records to its ring in card memory, in bursts of up to 64 words, and never
// over what the host has not read. Several bursts may await their response.
module ring_writer import wire_pkg::*, engine_pkg::*; #(
  parameter int unsigned Ports = 2
) (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        enable_i,

  input  ring_t       ring_i[Ports],
  // The memory has acknowledged the writes up to this index.
  output logic [31:0] written_o[Ports],

  output logic        room_o[Ports],
  input  logic        valid_i[Ports],
  input  word_t       word_i[Ports],

  output logic        awvalid_o,
  output logic [63:0] awaddr_o,
  output logic [7:0]  awlen_o,
  input  logic        awready_i,
  output logic        wvalid_o,
  output word_t       wdata_o,
  output logic        wlast_o,
  input  logic        wready_i,
  input  logic        bvalid_i,
  output logic        bready_o,  // while a burst awaits its response
  output logic        busy_o
);
  typedef logic [(Ports > 1 ? $clog2(Ports) : 1)-1:0] port_t;
  typedef struct packed {
    port_t       port;
    logic [31:0] index;  // the ring index after the burst's last word
  } burst_t;

  logic [63:0] base[Ports];
  logic [31:0] mask[Ports], issued[Ports], available_q[Ports];
  word_t heads[Ports];
  logic [Ports-1:0] head_valid, fifo_busy;
  port_t burst_port;
  burst_t oldest_burst;
  logic [7:0] words_sent_q;
  logic in_burst, word_sent, bursts_busy, unconfirmed_room, unconfirmed_busy;

  ring_bursts #(.Ports(Ports), .Longest(64)) u_bursts (
    .clk_i, .rst_i, .base_i(base), .mask_i(mask), .index_o(issued), .available_i(available_q),
    .address_valid_o(awvalid_o), .address_o(awaddr_o), .length_o(awlen_o), .address_ready_i(awready_i),
    .moving_o(in_burst), .port_o(burst_port), .last_word_i(word_sent && wlast_o),
    .busy_o(bursts_busy)
  );

  assign wvalid_o = in_burst && head_valid[burst_port];
  assign wdata_o = heads[burst_port];
  assign wlast_o = words_sent_q == awlen_o;
  assign word_sent = wvalid_o && wready_i;

  always_ff @(posedge clk_i) words_sent_q <= in_burst ? words_sent_q + 8'(word_sent) : '0;

  // The bursts whose data has been sent, and which await their write response.
  fifo #(.T(burst_t), .Depth(32), .Slack(2)) u_unconfirmed (
    .clk_i, .rst_i, .room_o(unconfirmed_room), .push_i(word_sent && wlast_o),
    .data_i({burst_port, issued[burst_port]}),
    .valid_o(bready_o), .data_o(oldest_burst), .pop_i(bvalid_i && bready_o),
    .busy_o(unconfirmed_busy)
  );

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    // All four count words. pushed_q have ever entered the FIFO, and queued_q of them are not yet
    // in a burst. The ring would be full at index ring_end_q, and space_q more can be issued before
    // then.
    logic [31:0] pushed_q, queued_q, ring_end_q, space_q;

    assign base[port] = ring_i[port].base;
    assign mask[port] = ring_i[port].mask;

    fifo #(.T(word_t), .Depth(512), .Slack(2)) u_words (
      .clk_i, .rst_i, .room_o(room_o[port]), .push_i(valid_i[port]), .data_i(word_i[port]),
      .valid_o(head_valid[port]), .data_o(heads[port]), .pop_i(word_sent && burst_port == port),
      .busy_o(fifo_busy[port])
    );

    always_ff @(posedge clk_i) begin
      available_q[port] <= !(enable_i && unconfirmed_room) ? '0 : queued_q < space_q ? queued_q : space_q;
      queued_q <= pushed_q - issued[port];
      space_q <= ring_end_q - issued[port];
      ring_end_q <= ring_i[port].host_index + ring_i[port].mask + 1'b1;
      if (valid_i[port]) pushed_q <= pushed_q + 1'b1;
      if (bvalid_i && bready_o && oldest_burst.port == port) written_o[port] <= oldest_burst.index;
      if (rst_i) {pushed_q, queued_q, written_o[port]} <= '0;
    end
  end

  assign busy_o = bursts_busy || unconfirmed_busy || fifo_busy != '0;
endmodule
