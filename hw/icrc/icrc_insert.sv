// Computes the ICRC and XORs it into the frame, whose ICRC field must hold zeros. To send a bad
// ICRC, set a bit in that field.
// One beat a cycle; six cycles of latency.
//
// The ICRC always starts two bytes into a 32-bit lane, so its first half shares a beat with the last
// byte that it covers. Its second half may be at the start of the next beat.
module icrc_insert import wire_pkg::*, engine_pkg::*, crc_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic        valid_i,
  input  beat_t       beat_i,
  // For a raw frame, place_i.covered is zero and nothing is inserted.
  input  icrc_place_t place_i,

  output logic        valid_o,
  output beat_t       beat_o,
  output logic        busy_o
);
  // icrc_sum pads the last covered beat with zeros, and these matrices run the CRC backwards over
  // them. If the ICRC starts in lane n, the zeros are two bytes and 15 - n lanes. One stage undoes
  // the two bytes and 0 to 3 lanes, and the next 0, 4, 8 or 12 lanes.
  localparam matrix_t Back0Lanes = zeros_matrix(-16);
  localparam matrix_t Back1Lane = zeros_matrix(-16 - 32);
  localparam matrix_t Back2Lanes = zeros_matrix(-16 - 64);
  localparam matrix_t Back3Lanes = zeros_matrix(-16 - 96);
  localparam matrix_t Back4Lanes = zeros_matrix(-128);
  localparam matrix_t Back8Lanes = zeros_matrix(-256);
  localparam matrix_t Back12Lanes = zeros_matrix(-384);

  // Whether the ICRC starts in a beat, and in which lane.
  typedef struct packed {
    logic       valid;
    logic [3:0] lane;
  } icrc_start_t;

  icrc_start_t [5:1] icrc_start_q;  // indexed by pipeline stage
  crc_t sum, partly_undone_q, icrc_q;
  logic valid, delay_busy, spills_q;  // spills_q: the ICRC's second half is in the next beat
  beat_t beat;

  icrc_sum u_sum (.clk_i, .valid_i, .data_i(beat_i.data), .place_i, .crc_o(sum));

  delay_line #(.T(beat_t), .Cycles(5)) u_beats (
    .clk_i, .rst_i, .valid_i, .data_i(beat_i), .valid_o(valid), .data_o(beat), .busy_o(delay_busy)
  );

  always_ff @(posedge clk_i) begin
    if (valid) begin
      // One-hot: the lane whose upper two bytes take the ICRC's first half, and then the lane whose
      // lower two bytes take its second half.
      automatic logic [15:0] low_half_lanes =
          icrc_start_q[5].valid ? 16'd1 << icrc_start_q[5].lane : '0;
      automatic logic [15:0] high_half_lanes = {low_half_lanes[14:0], spills_q};
      automatic beat_t filled = beat;
      for (int lane = 0; lane < 16; lane++) begin
        filled.data[32*lane+:32] ^= {low_half_lanes[lane] ? icrc_q[15:0] : 16'd0,
            high_half_lanes[lane] ? icrc_q[31:16] : 16'd0};
      end
      beat_o <= filled;
      spills_q <= low_half_lanes[15];
    end
    if (icrc_start_q[4].valid) begin
      unique case (icrc_start_q[4].lane[3:2])
        2'd3: icrc_q <= ~partly_undone_q;
        2'd2: icrc_q <= ~multiply(Back4Lanes, partly_undone_q);
        2'd1: icrc_q <= ~multiply(Back8Lanes, partly_undone_q);
        2'd0: icrc_q <= ~multiply(Back12Lanes, partly_undone_q);
      endcase
    end
    if (icrc_start_q[3].valid) begin
      unique case (icrc_start_q[3].lane[1:0])
        2'd3: partly_undone_q <= multiply(Back0Lanes, sum);
        2'd2: partly_undone_q <= multiply(Back1Lane, sum);
        2'd1: partly_undone_q <= multiply(Back2Lanes, sum);
        2'd0: partly_undone_q <= multiply(Back3Lanes, sum);
      endcase
    end
    // Only in the beat where the ICRC starts is the number of covered bytes not a multiple of four.
    icrc_start_q <= {icrc_start_q[4:1], valid_i && place_i.covered[1], place_i.covered[5:2]};
    valid_o <= valid;
    if (rst_i) {icrc_start_q, valid_o, spills_q} <= '0;
  end

  assign busy_o = delay_busy || valid_o;
endmodule
