// Plans AXI bursts for one ring of each port, taking the ports in turn, and drives the address
// channel. A burst never crosses a multiple of Longest words, and so neither a ring's end nor 4 KiB.
// Seven cycles pass between one burst's last word and the next one's first.
module ring_bursts #(
  parameter int unsigned Ports = 2,
  parameter int unsigned Longest = 16,
  localparam int unsigned PortBits = Ports > 1 ? $clog2(Ports) : 1
) (
  input  logic                clk_i,
  input  logic                rst_i,

  input  logic [63:0]         base_i[Ports],
  input  logic [31:0]         mask_i[Ports],
  // The words moved or being moved, and how many more could be. The second may lag by three cycles.
  output logic [31:0]         index_o[Ports],
  input  logic [31:0]         available_i[Ports],

  output logic                address_valid_o,
  output logic [63:0]         address_o,
  output logic [7:0]          length_o,  // less one, as AXI has it
  input  logic                address_ready_i,

  // The data may move from the cycle in which the address is first offered.
  output logic                moving_o,
  output logic [PortBits-1:0] port_o,
  input  logic                last_word_i,
  output logic                busy_o
);
  if (Longest > 64 || Longest != 1 << $clog2(Longest)) begin : gen_bad_parameters
    $error("Longest must be a power of two up to 64");
  end

  typedef enum logic [2:0] {Choose, Locate, Clip, Move, Rest1, Rest2, Rest3} state_e;

  state_e state_q;
  logic [Ports-1:0] wanting_q;
  logic any;
  logic [PortBits-1:0] choice;
  logic [31:0] offset_q;
  logic [6:0] available_q, to_boundary_q, words;

  arbiter #(.Requests(Ports)) u_turns (
    .clk_i, .rst_i, .request_i(wanting_q), .valid_o(any), .choice_o(choice), .take_i(any && state_q == Choose)
  );

  assign words = available_q < to_boundary_q ? available_q : to_boundary_q;
  assign busy_o = state_q != Choose || any;

  always_ff @(posedge clk_i) begin
    for (int port = 0; port < Ports; port++) wanting_q[port] <= available_i[port] != 0;
    unique case (state_q)
      Choose: begin
        port_o <= choice;
        if (any) state_q <= Locate;
      end
      Locate: begin
        offset_q <= index_o[port_o] & mask_i[port_o];
        to_boundary_q <= 7'(Longest) - 7'(index_o[port_o] % Longest);
        available_q <= available_i[port_o] >= 64 ? 7'd64 : 7'(available_i[port_o]);
        state_q <= Clip;
      end
      Clip: begin
        address_o <= base_i[port_o] + 64'({offset_q, 6'd0});
        length_o <= 8'(words) - 1'b1;
        index_o[port_o] <= index_o[port_o] + 32'(words);
        {address_valid_o, moving_o} <= {2{available_q != 0}};
        state_q <= Move;
      end
      Move: begin
        if (address_ready_i) address_valid_o <= 1'b0;
        if (last_word_i) moving_o <= 1'b0;
        if ((address_ready_i || !address_valid_o) && (last_word_i || !moving_o)) state_q <= Rest1;
      end
      Rest1: state_q <= Rest2;
      Rest2: state_q <= Rest3;
      default: state_q <= Choose;
    endcase
    if (rst_i) begin
      state_q <= Choose;
      {wanting_q, address_valid_o, moving_o} <= '0;
      for (int port = 0; port < Ports; port++) index_o[port] <= '0;
    end
  end
endmodule
