// Owns the trains' tables, and visits one train in every two cycles: to start it, to change it, or to
// send its next frame. With no other work it visits the last train again, so that one train alone can
// fill the wire.
//
// A job is taken in an even cycle, 0. Its tables are read in 1 and loaded in 2, its conditions are
// worked out in 3, and it is carried out in 4. The results are out in 5.
module train_stepper import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  stamp_t         now_i,
  input  logic           odd_i,
  input  sweep_t         sweep_i,

  // The sources of jobs, the most urgent first. The last three take turns.
  input  logic           change_valid_i,
  input  change_t        change_i,
  output logic           change_taken_o,
  input  logic           opened_valid_i,  // its window has moved
  input  slot_t          opened_i,
  output logic           opened_taken_o,
  input  logic           resumed_valid_i,  // its pause is about to end
  input  slot_t          resumed_i,
  input  priority_t      resumed_priority_i,
  output logic           resumed_taken_o,
  input  logic           start_valid_i,
  input  train_command_t start_i,
  input  pace_t          start_pace_i,
  output logic           start_taken_o,
  input  logic           due_i,
  input  slot_t          due_slot_i,
  input  logic           due_brief_i,
  output logic           due_taken_o,

  // A read of the windows, answered in the next cycle.
  output logic           window_read_o,
  output slot_t          window_slot_o,
  input  window_t        window_i,
  input  paused_t        paused_i[8],
  input  logic           request_room_i,

  output logic           request_valid_o,
  output request_t       request_o,

  // A train that is neither over, stalled nor parked gets a timer.
  output logic           visited_o,
  output timer_t         timer_o,
  output logic           timer_set_o,
  output place_t         place_o,
  output logic           stalled_o,
  output logic           parks_o,
  output priority_t      priority_o,

  output logic           busy_o
);
  // A visit that follows from a timer comes eight cycles after the one before, at the soonest.
  localparam int unsigned BriefBits = 3;
  localparam int unsigned Lingering = 12;

  typedef enum logic [1:0] {Send, Start, Change} job_e;

  typedef struct packed {
    job_e       kind;
    logic       again;  // the same train as before, for want of other work
    logic       brief;  // its frame is too short to need a second look at the room
    logic       followed;  // by another visit to the same train, which sets the timer
    logic [7:0] resumed;  // the priority whose list it has left
    change_t    change;  // a start uses its slot, time, PSN and pace too
    logic [StartFraction-1:0] fraction;
  } job_t;

  typedef struct packed {
    logic       active;
    logic       stalled;
    logic [7:0] parked;  // in these priorities' lists
    pace_t      pace;
    fine_t      next;
    index_t     index;
    position_t  position;
    psn_t       psn;
  } progress_t;

  // ------------------------------------------------ 0: take a job

  logic [4:1] valid_q;
  logic lingering_q, timer_had_turn_q, free, other_turn, sends, fresh, again;
  job_t job1_q, job3_q;

  assign free = !odd_i && !job1_q.followed;
  assign sends = due_i && request_room_i;
  assign other_turn = free && !change_valid_i && !opened_valid_i && (timer_had_turn_q || !sends);
  assign change_taken_o = free && change_valid_i;
  assign opened_taken_o = free && !change_valid_i && opened_valid_i;
  assign resumed_taken_o = other_turn && resumed_valid_i;
  assign start_taken_o = other_turn && !resumed_valid_i && start_valid_i;
  assign due_taken_o = free && !change_valid_i && !opened_valid_i && sends &&
                       !(timer_had_turn_q && (resumed_valid_i || start_valid_i));
  assign fresh = free && (change_valid_i || opened_valid_i || resumed_valid_i || start_valid_i || sends);
  // Not while another train is due and waits for room, which this one would take.
  assign again = !odd_i && (job1_q.followed || (lingering_q && !due_i && job1_q.kind != Start));

  task automatic take_job();
    {job1_q.kind, job1_q.again, job1_q.followed, job1_q.resumed} <= {Send, 10'd0};
    job1_q.brief <= job1_q.followed && job1_q.brief;
    if (change_taken_o) begin
      {job1_q.kind, job1_q.change} <= {Change, change_i};
      job1_q.followed <= change_i.to.kind == ChangeRewind;
    end else if (start_taken_o) begin
      {job1_q.kind, job1_q.change.pace} <= {Start, start_pace_i};
      {job1_q.change.to.slot, job1_q.change.to.psn} <= {start_i.slot, start_i.first_psn};
      {job1_q.change.to.at, job1_q.fraction} <= start_i.start;
    end else if (opened_taken_o) begin
      job1_q.change.to.slot <= opened_i;
    end else if (resumed_taken_o) begin
      {job1_q.change.to.slot, job1_q.resumed} <= {resumed_i, 8'd1 << resumed_priority_i};
    end else if (due_taken_o) begin
      {job1_q.change.to.slot, job1_q.followed, job1_q.brief} <= {due_slot_i, due_brief_i, due_brief_i};
    end else begin
      job1_q.again <= !job1_q.followed;
    end
  endtask

  // ------------------------------------------------ 1: read the tables

  train_t stored_train, train_q;
  progress_t stored_progress, progress_q, result_q;
  slot_t slot_q;  // these three go with the result
  tag_t tag_q;
  logic one_left_q;
  logic same_as_last_q, same_as_result_q;

  assign window_read_o = valid_q[1];
  assign window_slot_o = job1_q.change.to.slot;

  table_ram #(.T(train_t), .Depth(Trains)) u_trains (
    .clk_i,
    .write_i(start_taken_o), .write_index_i(start_i.slot), .data_i(start_i.train),
    .read_i(valid_q[1] && !job1_q.again), .read_index_i(window_slot_o), .data_o(stored_train)
  );

  table_ram #(.T(progress_t), .Depth(Trains)) u_progress (
    .clk_i,
    .write_i(visited_o || sweep_i.active), .write_index_i(sweep_i.active ? slot_t'(sweep_i.index) : slot_q),
    .data_i(result_q), .read_i(valid_q[1]), .read_index_i(window_slot_o), .data_o(stored_progress)
  );

  // ------------------------------------------------ 3: work out the conditions

  window_t window_q;
  paused_t pause_q;
  stamp_t due_by_q, near_by_q;
  logic first_q, last_q, ended_q, stalled_q, paused_q, opening_q, resuming_q, due_q, near_q, room_q, behind_q;
  logic ours_q, too_soon_q, too_late_q, periodic_ack_q;
  gap_t gap_q;
  index_t left_q;  // this packet included
  position_t skipped_q;
  logic [31:0] offset_q;

  task automatic decide();
    logic first = progress_q.position == '0;
    logic last = progress_q.position == train_q.last_position;
    logic gated = train_q.windowed && (first || !train_q.whole_messages);
    stamp_t next = progress_q.next.cycle;
    first_q <= first || train_q.reads;
    last_q <= last || train_q.reads;
    gap_q <= first ? progress_q.pace.first_gap : last ? progress_q.pace.last_gap : progress_q.pace.middle_gap;
    ended_q <= !progress_q.active || progress_q.index == train_q.packets;
    stalled_q <= gated && !is_ahead(window_q.limit, progress_q.psn);
    opening_q <= (progress_q.stalled || (gated && !is_ahead(window_q.previous, progress_q.psn))) && next < window_q.at;
    paused_q <= pause_q.begun && pause_q.lasting;
    resuming_q <= pause_q.begun && next < pause_q.ends;
    due_q <= next <= due_by_q;
    near_q <= next <= near_by_q;
    room_q <= request_room_i || job3_q.brief;
    left_q <= train_q.packets - (job3_q.kind == Start ? '0 : progress_q.index);
    behind_q <= !progress_q.pace.paced && next < now_i;
    ours_q <= progress_q.active && train_q.tag == job3_q.change.to.tag;
    too_soon_q <= next < job3_q.change.to.at;
    too_late_q <= job3_q.change.to.kind == ChangePace && next > job3_q.change.latest;
    periodic_ack_q <= train_q.ack_shift <= 24 && (progress_q.psn & ~(24'hffffff << train_q.ack_shift)) == '0;
    skipped_q <= train_q.reads ? train_q.last_position - progress_q.position : '0;
    offset_q <= 32'({progress_q.position, 8'd0}) << train_q.mtu;
  endtask

  // ------------------------------------------------ 4: carry the job out

  logic blocked, emits, ends;

  assign blocked = job3_q.kind == Send && (ended_q || stalled_q || paused_q);
  assign emits = job3_q.kind == Send && !blocked && !opening_q && !resuming_q && due_q && room_q;
  assign ends = emits && left_q == 1;

  function automatic progress_t stepped();
    progress_t after = progress_q;
    rewind_t to = job3_q.change.to;
    after.parked &= ~job3_q.resumed;
    if (job3_q.kind == Start) begin
      {after.active, after.stalled, after.pace} = {2'b10, job3_q.change.pace};
      {after.next, after.index, after.position} = {fine_of({to.at, job3_q.fraction}), index_t'(0), position_t'(0)};
      after.psn = to.psn;
    end else if (job3_q.kind == Change) begin
      if (ours_q) begin
        if (to.kind == ChangeStop) after.active = 1'b0;
        if (to.kind == ChangePace) after.pace = job3_q.change.pace;
        if (to.kind == ChangeRewind) {after.stalled, after.index, after.position, after.psn} = {1'b0, to.index, to.position, to.psn};
        if (too_soon_q || too_late_q) after.next = middle_of(too_soon_q ? to.at : job3_q.change.latest);
      end
    end else if (emits) begin
      after.stalled = 1'b0;
      after.next = behind_q ? middle_of(now_i) : progress_q.next + $bits(fine_t)'(gap_q);
      after.index = progress_q.index + index_t'(skipped_q) + 1'b1;
      after.position = last_q ? '0 : progress_q.position + 1'b1;
      after.psn = progress_q.psn + psn_t'(skipped_q) + 1'b1;
    end else if (!ended_q) begin
      after.stalled = stalled_q;
      if (!stalled_q && paused_q) after.parked |= 8'd1 << train_q.pause_priority;
      if (!stalled_q && opening_q) after.next = middle_of(window_q.at);
      else if (!blocked && resuming_q) after.next = middle_of(pause_q.ends);
    end
    return after;
  endfunction

  function automatic request_t frame();
    request_t built = '0;
    built.source = train_q.stored ? FromPayload : FromPattern;
    built.ack_request = (last_q && train_q.ack_last) || periodic_ack_q;
    built.address = train_q.address + offset_q[16:6] + {progress_q.position[9:0], 1'b0};
    built.connection = train_q.connection;
    built.bytes = last_q ? bytes_t'(train_q.last_bytes) : bytes_t'(256) << train_q.mtu;
    built.at = progress_q.next.cycle;
    built.opcode = {1'b0, train_q.service, first_q ? train_q.first_opcode : last_q ? train_q.last_opcode : train_q.middle_opcode};
    built.psn = progress_q.psn;
    // The offset is zero unless a READ has been rewound into its middle, and asks for the rest.
    built.extension = train_q.extension;
    built.extension[223:160] += 64'(offset_q);
    built.extension[127:96] -= offset_q;
    if (!first_q) built.extension.head = train_q.extension[95:64];
    return built;
  endfunction

  always_ff @(posedge clk_i) begin
    {visited_o, timer_set_o, request_valid_o, parks_o} <= '0;
    if (valid_q[4] || valid_q[2]) begin
      automatic progress_t after = result_q;
      if (valid_q[4]) begin
        after = stepped();
        if (emits) request_o <= frame();
        request_valid_o <= emits;
        visited_o <= 1'b1;
        timer_set_o <= !blocked && !ends && !job3_q.followed && (!job3_q.again || emits || opening_q || resuming_q);
        slot_q <= job3_q.change.to.slot;
        one_left_q <= left_q == (emits ? 2 : 1);
        parks_o <= job3_q.kind == Send && !ended_q && !stalled_q && paused_q &&
                   (progress_q.parked & ~job3_q.resumed & (8'd1 << train_q.pause_priority)) == '0;
        {priority_o, tag_q} <= {train_q.pause_priority, train_q.tag};
        lingering_q <= !blocked && (near_q || opening_q || resuming_q);
      end
      // 2: load. The table lacks the results of the two jobs just before this one.
      if (valid_q[2]) begin
        progress_q <= same_as_last_q ? after : same_as_result_q ? result_q : stored_progress;
        train_q <= stored_train;
        window_q <= window_i;
        pause_q <= paused_i[stored_train.pause_priority];
        job3_q <= job1_q;
      end
      if (valid_q[4]) result_q <= after;
    end
    if (valid_q[3]) decide();
    if (valid_q[1]) begin
      same_as_last_q <= valid_q[3] && job3_q.change.to.slot == window_slot_o;
      same_as_result_q <= visited_o && slot_q == window_slot_o;
    end

    valid_q <= {valid_q[3:1], fresh || again};
    if (fresh || again) take_job();
    if (fresh) {lingering_q, timer_had_turn_q} <= {1'b1, due_taken_o};
    due_by_q <= later(now_i, TrainLead - 2);
    near_by_q <= later(now_i, TrainLead + Lingering);
    if (rst_i) {valid_q, job1_q.followed, lingering_q, timer_had_turn_q, result_q.active, result_q.parked} <= '0;
  end

  // A message's first frame is its longest.
  assign timer_o = '{brief: !result_q.pace.paced && result_q.pace.first_gap >> (GapFraction + BriefBits) == '0 && !one_left_q,
                     slot: slot_q, at: result_q.next.cycle};
  assign place_o = '{active: result_q.active, tag: tag_q, index: result_q.index, position: result_q.position, psn: result_q.psn};
  assign stalled_o = result_q.stalled;
  assign busy_o = valid_q != '0 || visited_o || start_valid_i || opened_valid_i || resumed_valid_i;
endmodule
