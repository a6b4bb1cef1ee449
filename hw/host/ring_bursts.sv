// Generates AXI bursts for one ring of each port, serving the ports round-robin, and drives the address
// channel. A burst never crosses a multiple of Longest words, so it crosses neither a ring's end nor a
// 4 KiB boundary. Seven cycles pass between one burst's last word and the next one's first.
module ring_bursts #(
  parameter int unsigned Ports = 2,
  parameter int unsigned Longest = 16,  // the longest burst, in 64-byte words
  localparam int unsigned PortBits = Ports > 1 ? $clog2(Ports) : 1
) (
  input  logic                clk_i,
  input  logic                rst_i,

  input  logic [63:0]         base_i[Ports],
  input  logic [31:0]         mask_i[Ports],  // the ring's size in words, minus one
  // index_o counts the words already issued. available_i is how many more could be, and may lag by
  // three cycles.
  output logic [31:0]         index_o[Ports],
  input  logic [31:0]         available_i[Ports],

  output logic                address_valid_o,
  output logic [63:0]         address_o,
  output logic [7:0]          length_o,  // the length minus one, as in AXI
  input  logic                address_ready_i,

  // moving_o is high during a burst's data phase, which starts when its address is first offered.
  // port_o is the burst's port, and last_word_i ends the phase.
  output logic                moving_o,
  output logic [PortBits-1:0] port_o,
  input  logic                last_word_i,
  output logic                busy_o
);
  if (Longest > 64 || Longest != 1 << $clog2(Longest)) begin : gen_bad_parameters
    $error("Longest must be a power of two up to 64");
  end

  // The Settle states let available_i catch up with the burst that has just been issued.
  typedef enum logic [2:0] {
    ChoosePort, ReadRing, SizeBurst, Transfer, Settle1, Settle2, Settle3
  } state_e;

  state_e state_q;
  logic [Ports-1:0] has_words_q;
  logic any_request;
  logic [PortBits-1:0] choice;
  // For the chosen port, in words: the burst's offset in the ring, the words available (capped at
  // 64), the distance to the next multiple of Longest, and the smaller of those last two.
  logic [31:0] offset_q;
  logic [6:0] available_q, to_boundary_q, burst_words;

  arbiter #(.Requests(Ports)) u_arbiter (
    .clk_i, .rst_i, .request_i(has_words_q), .valid_o(any_request), .choice_o(choice),
    .take_i(any_request && state_q == ChoosePort)
  );

  assign burst_words = available_q < to_boundary_q ? available_q : to_boundary_q;
  assign busy_o = state_q != ChoosePort || any_request;

  always_ff @(posedge clk_i) begin
    for (int port = 0; port < Ports; port++) has_words_q[port] <= available_i[port] != 0;
    unique case (state_q)
      ChoosePort: begin
        port_o <= choice;
        if (any_request) state_q <= ReadRing;
      end
      ReadRing: begin
        offset_q <= index_o[port_o] & mask_i[port_o];
        to_boundary_q <= 7'(Longest) - 7'(index_o[port_o] % Longest);
        available_q <= available_i[port_o] >= 64 ? 7'd64 : 7'(available_i[port_o]);
        state_q <= SizeBurst;
      end
      SizeBurst: begin
        address_o <= base_i[port_o] + 64'({offset_q, 6'd0});
        length_o <= 8'(burst_words) - 1'b1;
        index_o[port_o] <= index_o[port_o] + 32'(burst_words);
        {address_valid_o, moving_o} <= {2{available_q != 0}};
        state_q <= Transfer;
      end
      Transfer: begin
        if (address_ready_i) address_valid_o <= 1'b0;
        if (last_word_i) moving_o <= 1'b0;
        if ((address_ready_i || !address_valid_o) && (last_word_i || !moving_o)) state_q <= Settle1;
      end
      Settle1: state_q <= Settle2;
      Settle2: state_q <= Settle3;
      default: state_q <= ChoosePort;
    endcase
    if (rst_i) begin
      state_q <= ChoosePort;
      {has_words_q, address_valid_o, moving_o} <= '0;
      for (int port = 0; port < Ports; port++) index_o[port] <= '0;
    end
  end
endmodule
