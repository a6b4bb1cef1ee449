// Offers the trains in the order in which they are due, one in every even cycle.
//
// A tournament finds the first of a thousand timers, but takes twelve cycles to find the next. So
// there are eight, and each keeps its winner, once that is near, in a short list whose order is known
// from comparing every pair. Eight more places in the list take trains that are due again too soon
// to go through a tournament.
//
// A train may have a stale timer beside its true one; a visit that comes too early is harmless.
module train_timers import layout_pkg::*, engine_pkg::*; (
  input  logic      clk_i,
  input  logic      rst_i,
  input  stamp_t    now_i,
  input  logic      odd_i,
  input  sweep_t    sweep_i,

  // In odd cycles only. The train can be offered three cycles later.
  input  logic      set_i,
  input  timer_t    timer_i,

  // From TrainLead before the timer's time, in even cycles only.
  output logic      due_o,
  output slot_t     slot_o,
  output logic      brief_o,
  input  logic      take_i,

  output activity_t activity_o
);
  localparam int unsigned Banks = 8;
  localparam int unsigned Places = 2 * Banks;
  // Longer than the way through a tournament and into the list.
  localparam int unsigned Near = 24;

  typedef logic [Banks-1:0] banks_t;
  typedef logic [Places-1:0] places_t;  // the banks' are the upper half

  stamp_t due_by_q, near_by_q;

  // ------------------------------------------------ the list

  timer_t timers_q[Places];
  places_t listed_q, due_q, first_q;
  places_t earlier_q[Places];  // for each place, those that come before it

  // A timer on its way into the list, the tournaments, or both: into one and out of the other.
  logic incoming_valid_q;
  places_t place_q;
  timer_t incoming_q;

  always_ff @(posedge clk_i) begin
    {due_o, first_q} <= '0;
    if (listed_q != '0) begin
      automatic places_t ready = listed_q & due_q;
      due_o <= odd_i && ready != '0;
      for (int i = 0; i < Places; i++) begin
        if (listed_q[i]) begin
          first_q[i] <= ready[i] && (earlier_q[i] & ready) == '0;
          due_q[i] <= timers_q[i].at <= due_by_q;
        end
      end
    end

    listed_q <= (listed_q & ~(take_i ? first_q : '0)) | place_q;
    if (place_q != '0) begin
      automatic places_t earlier = '0;
      for (int i = 0; i < Places; i++) earlier[i] = timers_q[i].at <= incoming_q.at;
      for (int i = 0; i < Places; i++) begin
        if (place_q[i]) begin
          earlier_q[i] <= earlier & ~place_q;
          due_q[i] <= incoming_q.at <= due_by_q;
          timers_q[i] <= incoming_q;
        end else begin
          earlier_q[i] <= earlier[i] ? earlier_q[i] & ~place_q : earlier_q[i] | place_q;
        end
      end
    end

    due_by_q <= later(now_i, TrainLead + 3);
    near_by_q <= later(now_i, TrainLead + Near);
    if (rst_i) begin
      {listed_q, due_o} <= '0;
    end else begin
      assert (!due_o || $onehot(first_q)) else $error("the list's order has a loop");
      assert (!set_i || odd_i) else $error("a timer was set in an even cycle");
    end
  end

  always_comb begin
    {brief_o, slot_o} = '0;
    if (due_o) begin
      for (int i = 0; i < Places; i++) {brief_o, slot_o} |= first_q[i] ? {timers_q[i].brief, timers_q[i].slot} : '0;
    end
  end

  // ------------------------------------------------ the tournaments

  timer_t winner, winners_q[Banks];
  banks_t occupied_q, near_q, clearing_q;
  logic emerges, was_set, empty, tree_busy, any_wanting, chosen_q, refills;
  logic [$clog2(Banks)-1:0] wanting, bank_q;

  timer_tree #(.Slots(Trains), .Banks(Banks)) u_tree (
    .clk_i, .rst_i, .sweep_i,
    .update_i(incoming_valid_q && place_q[Banks-1:0] == '0), .set_i(place_q == '0), .timer_i(incoming_q),
    .valid_o(emerges), .was_set_o(was_set), .empty_o(empty), .winner_o(winner), .busy_o(tree_busy)
  );

  arbiter #(.Requests(Banks)) u_turns (
    .clk_i, .rst_i, .request_i(near_q & ~clearing_q & ~listed_q[Places-1:Banks]),
    .valid_o(any_wanting), .choice_o(wanting), .take_i(any_wanting && odd_i)
  );

  assign refills = chosen_q && near_q[bank_q];

  // The train's own place if it has one, or else a free one, or none.
  function automatic banks_t direct_place();
    banks_t own = '0, free = '0;
    for (int i = 0; i < Banks; i++) own[i] = listed_q[i] && timers_q[i].slot == timer_i.slot;
    for (int i = Banks - 1; i >= 0; i--) if (!listed_q[i]) free = banks_t'(1) << i;
    return own != '0 ? own : free;
  endfunction

  always_ff @(posedge clk_i) begin
    incoming_valid_q <= set_i || refills;
    place_q <= '0;
    if (set_i) begin
      incoming_q <= timer_i;
      if (timer_i.at <= near_by_q) place_q <= places_t'(direct_place());
    end else if (refills) begin
      incoming_q <= winners_q[bank_q];
      place_q <= {banks_t'(1) << bank_q, banks_t'(0)};
      clearing_q[bank_q] <= 1'b1;
    end
    {chosen_q, bank_q} <= {any_wanting && odd_i, wanting};

    if (occupied_q != '0) begin
      for (int i = 0; i < Banks; i++) if (occupied_q[i]) near_q[i] <= winners_q[i].at <= near_by_q;
    end
    if (emerges) begin
      for (int i = 0; i < Banks; i++) begin
        if (winner.slot % slot_t'(Banks) == slot_t'(i)) begin
          winners_q[i] <= winner;
          occupied_q[i] <= !empty;
          near_q[i] <= !empty && winner.at <= near_by_q;
          if (!was_set) clearing_q[i] <= 1'b0;
        end
      end
    end
    if (rst_i) {incoming_valid_q, place_q, chosen_q, occupied_q, near_q, clearing_q} <= '0;
  end

  always_comb begin
    activity_o = busy_if(listed_q != '0 || incoming_valid_q || tree_busy);
    if (!activity_o.busy && occupied_q != '0) begin
      for (int i = 0; i < Banks; i++) begin
        activity_o = either(activity_o, waiting_for(occupied_q[i], winners_q[i].at, TrainLead + Near));
      end
    end
  end
endmodule
