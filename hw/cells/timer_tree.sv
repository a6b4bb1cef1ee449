// Knows which of many slots is due first: a tournament with one pipeline stage for each round.
// A slot's bank is its low bits, and banks do not play each other. Any slot may be set or cleared in
// any cycle; its bank's winner comes out log2(Slots / Banks) + 1 cycles later, whether it has changed
// or not. Equal times go to the lower slot.
module timer_tree import layout_pkg::*, engine_pkg::*; #(
  parameter int unsigned Slots = Trains,
  parameter int unsigned Banks = 1,
  localparam int unsigned BankBits = $clog2(Banks),
  localparam int unsigned Rounds = $clog2(Slots) - BankBits
) (
  input  logic   clk_i,
  input  logic   rst_i,
  input  sweep_t sweep_i,

  input  logic   update_i,
  input  logic   set_i,
  input  timer_t timer_i,

  output logic   valid_o,
  output logic   was_set_o,  // the update's set_i
  output logic   empty_o,
  output timer_t winner_o,  // of an empty bank, only the slot's low bits are valid
  output logic   busy_o
);
  typedef struct packed {
    logic   empty;
    timer_t timer;
  } player_t;

  logic [Rounds:0] moving_q, was_set_q;

  always_ff @(posedge clk_i) begin
    moving_q <= rst_i ? '0 : {moving_q[Rounds-1:0], update_i};
    was_set_q <= {was_set_q[Rounds-1:0], set_i};
  end

  function automatic player_t better(player_t own, player_t opponent, logic opponent_is_lower);
    logic loses = {opponent.timer.at, !opponent_is_lower} <= {own.timer.at, 1'b0};
    return !opponent.empty && (own.empty || loses) ? opponent : own;
  endfunction

  // Each round stores its players, and has fetched the opponent by the time that an update arrives.
  for (genvar round = 0; round < Rounds; round++) begin : gen_round
    localparam int unsigned Bits = $clog2(Slots) - round;
    typedef logic [Bits-1:0] seat_t;

    logic arriving, follows_q;
    seat_t arriving_seat, seat_q;
    player_t player_q, before_q, stored;

    // The table lacks the update just before this one.
    function automatic player_t winner();
      return better(player_q, follows_q ? before_q : stored, seat_q[BankBits]);
    endfunction

    if (round == 0) begin : gen_leaves
      assign arriving = update_i;
      assign arriving_seat = seat_t'(timer_i.slot);
      always_ff @(posedge clk_i) if (arriving) player_q <= '{empty: !set_i, timer: timer_i};
    end else begin : gen_winners
      assign arriving = moving_q[round-1];
      assign arriving_seat = (gen_round[round-1].seat_q[Bits:1] & ~seat_t'(Banks - 1)) |
                             (gen_round[round-1].seat_q[Bits-1:0] & seat_t'(Banks - 1));
      always_ff @(posedge clk_i) if (arriving) player_q <= gen_round[round-1].winner();
    end

    always_ff @(posedge clk_i) begin
      if (arriving) begin
        follows_q <= moving_q[round] && seat_q == (arriving_seat ^ seat_t'(Banks));
        before_q <= player_q;
        seat_q <= arriving_seat;
      end
    end

    table_ram #(.T(player_t), .Depth(1 << Bits)) u_players (
      .clk_i,
      .write_i      (moving_q[round] || sweep_i.active),
      .write_index_i(sweep_i.active ? seat_t'(sweep_i.index) : seat_q),
      .data_i       ({player_q.empty || sweep_i.active, player_q.timer}),
      .read_i       (arriving),
      .read_index_i (arriving_seat ^ seat_t'(Banks)),
      .data_o       (stored)
    );
  end

  always_ff @(posedge clk_i) if (moving_q[Rounds-1]) {empty_o, winner_o} <= gen_round[Rounds-1].winner();

  assign valid_o = moving_q[Rounds];
  assign was_set_o = was_set_q[Rounds];
  assign busy_o = moving_q != '0;
endmodule
