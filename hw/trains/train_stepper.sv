// Owns the trains' tables, and visits one train at a time: to start it, to change it, to take its
// ACK or NAK, or because its next frame is due.
// A visit takes seven cycles. One that is sending goes on at a frame in two cycles for as long as
// frames are due, and gives way to other work after VisitBeats.
module train_stepper import layout_pkg::*, engine_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  stamp_t         now_i,
  input  delay_t         window_delay_i,

  input  logic           change_valid_i,
  input  change_t        change_i,
  output logic           change_taken_o,

  input  logic           feedback_valid_i,
  input  feedback_t      feedback_i,
  input  slot_t          feedback_slot_i,
  output logic           feedback_taken_o,

  input  logic           start_valid_i,
  input  train_command_t start_i,
  output logic           start_taken_o,

  // The train that is due first. A stale one is harmless.
  input  logic           due_valid_i,
  input  slot_t          due_slot_i,
  output logic           due_taken_o,

  // A train leaves the timers when it is taken, and returns at the end of a visit if it can send.
  output logic           timer_update_o,
  output slot_t          timer_slot_o,
  output logic           timer_set_o,
  output stamp_t         timer_at_o,

  input  logic           request_room_i,
  output logic           request_valid_o,
  output request_t       request_o,

  output logic           rewind_valid_o,
  output rewind_t        rewind_o,

  output logic           busy_o
);
  // Enough wire time to hide the changeover to the next train.
  localparam int unsigned VisitBeats = 16;

  typedef struct packed {
    stamp_t                 cycle;
    logic [GapFraction-1:0] fraction;
  } fine_t;

  typedef struct packed {
    logic      active;
    fine_t     next;
    index_t    index;
    position_t position;
    psn_t      psn;
    psn_t      limit;  // the first PSN outside the window
  } progress_t;

  typedef enum logic [2:0] {Idle, Fetch, Load, Decide, Act} state_e;
  typedef enum logic [2:0] {Send, Start, Change, Feedback, Leave} job_e;

  state_e state_q;
  job_e job_q;
  logic sent_last_q;
  // What the job brings. Feedback and a start use its time and PSN too.
  change_t news_q;
  logic nak_q;
  connection_t connection_q;
  logic [StartFraction-1:0] start_fraction_q;

  train_t stored_train, train_q;
  progress_t stored_progress, progress_q, leaving;
  stamp_t horizon_q, resume_q;
  logic [6:0] visit_beats_q;

  // Worked out in Decide, for Act.
  logic first_q, last_q, ended_q, stalled_q, due_q, behind_q, before_resume_q, stay_q, ours_q, periodic_ack_q;
  psn_t new_limit_q, back_q;

  logic idle, emit, store;
  assign idle = state_q == Idle;
  assign change_taken_o = idle && change_valid_i;
  assign feedback_taken_o = idle && !change_valid_i && feedback_valid_i;
  // Starts and due trains take turns, so that neither can starve the other.
  assign start_taken_o = idle && !change_valid_i && !feedback_valid_i && start_valid_i && (sent_last_q || !due_valid_i);
  assign due_taken_o = idle && !change_valid_i && !feedback_valid_i && due_valid_i && !start_taken_o;
  assign busy_o = !idle || request_valid_o || rewind_valid_o;

  assign emit = state_q == Act && job_q == Send && !ended_q && !stalled_q && due_q && stay_q;
  assign store = state_q == Act && job_q inside {Send, Leave} && !emit;

  always_comb begin
    leaving = progress_q;
    if (behind_q) leaving.next = '{cycle: now_i, fraction: '0};
  end

  assign timer_update_o = store || (state_q == Fetch && job_q == Send);
  assign timer_slot_o = news_q.slot;
  assign timer_set_o = state_q == Act && !ended_q && !stalled_q;
  assign timer_at_o = leaving.next.cycle;

  table_ram #(.T(train_t), .Depth(Trains)) u_trains (
    .clk_i,
    .write_i(start_taken_o), .write_index_i(start_i.slot), .data_i(start_i.train),
    .read_i(state_q == Fetch), .read_index_i(news_q.slot), .data_o(stored_train)
  );

  table_ram #(.T(progress_t), .Depth(Trains)) u_progress (
    .clk_i,
    .write_i(store), .write_index_i(news_q.slot), .data_i(leaving),
    .read_i(state_q == Fetch), .read_index_i(news_q.slot), .data_o(stored_progress)
  );

  

  task automatic take_job();
    if (change_valid_i) begin
      job_q <= Change;
      news_q <= change_i;
    end else if (feedback_valid_i) begin
      job_q <= Feedback;
      {news_q.slot, news_q.at, news_q.psn} <= {feedback_slot_i, feedback_i.at, feedback_i.next_psn};
      {nak_q, connection_q} <= {feedback_i.nak, feedback_i.connection};
    end else if (start_taken_o) begin
      job_q <= Start;
      {news_q.slot, news_q.at, start_fraction_q, news_q.psn} <= {start_i.slot, start_i.start, start_i.first_psn};
      sent_last_q <= 1'b0;
    end else begin
      job_q <= Send;
      news_q.slot <= due_slot_i;
      sent_last_q <= 1'b1;
    end
  endtask

  task automatic decide();
    logic first = progress_q.position == '0;
    logic others_wait = change_valid_i || feedback_valid_i || start_valid_i || due_valid_i;
    first_q <= first;
    last_q <= progress_q.position == train_q.last_position;
    ended_q <= !progress_q.active || progress_q.index == train_q.packets;
    stalled_q <= train_q.windowed && (first || !train_q.whole_messages) && !is_ahead(progress_q.limit, progress_q.psn);
    due_q <= progress_q.next.cycle <= horizon_q;
    behind_q <= !train_q.paced && progress_q.next.cycle < now_i;
    before_resume_q <= progress_q.next.cycle < resume_q;
    stay_q <= request_room_i && !change_valid_i && (visit_beats_q < 7'(VisitBeats) || !others_wait);
    ours_q <= progress_q.active && (job_q == Change ? train_q.tag == news_q.tag : train_q.connection == connection_q);
    periodic_ack_q <= train_q.ack_shift <= 24 && (progress_q.psn & ~(24'hffffff << train_q.ack_shift)) == '0;
    new_limit_q <= news_q.psn + train_q.window;
    back_q <= progress_q.psn - news_q.psn;
  endtask

  task automatic send_frame();
    bytes_t bytes = last_q ? bytes_t'(train_q.last_bytes) : bytes_t'(256) << train_q.mtu_shift;
    gap_t gap = first_q ? train_q.first_gap : last_q ? train_q.last_gap : train_q.middle_gap;
    logic [7:0] step = first_q ? (last_q ? 4 : 0) : (last_q ? 2 : 1);
    request_o <= '{
      raw: 1'b0,
      ack_request: (last_q && train_q.ack_last) || periodic_ack_q,
      connection: train_q.connection,
      bytes: bytes,
      at: progress_q.next.cycle,
      opcode: train_q.first_opcode + step,
      psn: progress_q.psn,
      extension: {train_q.address, train_q.rkey, train_q.message_bytes}
    };
    progress_q.next <= progress_q.next + $bits(fine_t)'(gap);
    progress_q.index <= progress_q.index + 1'b1;
    progress_q.position <= last_q ? '0 : progress_q.position + 1'b1;
    progress_q.psn <= progress_q.psn + 1'b1;
    if (visit_beats_q < 7'(VisitBeats)) visit_beats_q <= visit_beats_q + bytes[12:6] + 2;
  endtask

  task automatic take_news();
    fine_t resume = '{cycle: resume_q, fraction: '0};
    if (job_q == Start) begin
      resume.fraction[GapFraction-1-:StartFraction] = start_fraction_q;
      progress_q <= '{active: 1'b1, next: resume, index: '0, position: '0, psn: news_q.psn, limit: new_limit_q};
    end else if (job_q == Change && ours_q) begin
      progress_q.active <= !news_q.stop;
      {progress_q.index, progress_q.position, progress_q.psn} <= {news_q.index, news_q.position, news_q.psn};
      if (before_resume_q) progress_q.next <= resume;
    end else if (job_q == Feedback && ours_q) begin
      if (is_ahead(new_limit_q, progress_q.limit)) begin
        progress_q.limit <= new_limit_q;
        if (stalled_q && before_resume_q) progress_q.next <= resume;
      end
      rewind_valid_o <= nak_q && train_q.rewind_on_nak && !back_q[23];
      rewind_o <= '{
        from: '{at: news_q.at, slot: news_q.slot, tag: train_q.tag, stop: 1'b0,
                index: progress_q.index, position: progress_q.position, psn: progress_q.psn},
        back: back_q[22:0],
        last_position: train_q.last_position
      };
    end
    job_q <= Leave;
  endtask

  always_ff @(posedge clk_i) begin
    request_valid_o <= emit;
    rewind_valid_o <= 1'b0;
    unique case (state_q)
      Idle: begin
        if (change_valid_i || feedback_valid_i || start_valid_i || due_valid_i) begin
          take_job();
          state_q <= Fetch;
        end
      end
      Fetch: begin
        resume_q <= news_q.at + (job_q == Feedback ? stamp_t'(window_delay_i) : '0);
        state_q <= Load;
      end
      Load: begin
        train_q <= stored_train;
        progress_q <= stored_progress;
        visit_beats_q <= '0;
        state_q <= Decide;
      end
      Decide: begin
        decide();
        state_q <= Act;
      end
      default: begin
        if (emit) send_frame();
        if (!(job_q inside {Send, Leave})) take_news();
        state_q <= store ? Idle : Decide;
      end
    endcase
    horizon_q <= now_i + stamp_t'(TrainLead) + 2;
    if (rst_i) begin
      state_q <= Idle;
      {sent_last_q, request_valid_o} <= '0;
    end
  end
endmodule
