// Finds a received frame's connection, and applies the rules for received and forwarded packets.
// One frame a cycle; six cycles of latency.
module connection_lookup import layout_pkg::*, engine_pkg::*; (
  input  logic                     clk_i,
  input  logic                     rst_i,
  input  sweep_t                   sweep_i,  // clears the connection table after reset

  input  logic                     connect_i,  // writes reception_i for connection_i
  input  connection_t              connection_i,
  input  reception_t               reception_i,  // the connection's receive settings

  input  logic                     no_rules_i,  // deletes every rule
  input  logic                     rule_write_i,
  input  logic [$clog2(Rules)-1:0] rule_index_i,
  input  rule_t                    rule_i,
  input  follow_up_t               follow_up_i,  // the rule's delay, duplicate or answer

  input  logic                     valid_i,
  input  arrival_t                 arrival_i,
  input  logic                     wrong_payload_i,  // two cycles after valid_i

  output logic                     valid_o,
  output arrival_t                 arrival_o,
  output reception_t               reception_o,
  output follow_up_t               follow_up_o,
  output logic                     busy_o
);
  // A frame, with the receive settings that were found for its destination QP.
  typedef struct packed {
    reception_t reception;
    arrival_t   arrival;
  } found_t;

  // Registers are numbered by their stage. The frame waits in stages 3 to 5 for the rules' result.
  logic valid1_q, valid2_q, valid3_q, check_rules2_q, valid5, drop, mark, corrupt, delay_busy;
  arrival_t arrival1_q, arrival_q;
  reception_t reception1;
  found_t found2_q, found3_q, found5;

  table_ram #(.T(reception_t), .Depth(Connections)) u_receptions (
    .clk_i,
    .write_i      (sweep_i.active || connect_i),
    .write_index_i(sweep_i.active ? sweep_i.index : connection_i),
    .data_i       (sweep_i.active ? '0 : reception_i),
    .read_i       (valid_i),
    .read_index_i (connection_t'(arrival_i.record.destination_qp)),
    .data_o       (reception1)
  );

  rule_table u_rules (
    .clk_i, .rst_i,
    .clear_i(no_rules_i), .write_i(rule_write_i), .index_i(rule_index_i), .rule_i, .follow_up_i,
    .valid_i(check_rules2_q), .packet_i(found2_q.arrival.record.packet),
    .forwarded_i(found2_q.arrival.record.forwarded),
    .qp_i(found2_q.arrival.record.destination_qp), .psn_i(found2_q.arrival.record.psn),
    .drop_o(drop), .mark_o(mark), .corrupt_o(corrupt), .follow_up_o
  );

  delay_line #(.T(found_t), .Cycles(2)) u_rule_delay (
    .clk_i, .rst_i, .valid_i(valid3_q), .data_i(found3_q), .valid_o(valid5), .data_o(found5),
    .busy_o(delay_busy)
  );

  always_ff @(posedge clk_i) begin
    if (valid5) begin
      arrival_q <= found5.arrival;
      arrival_q.record.dropped <= drop;
      arrival_q.record.marked <= found5.arrival.record.marked || mark;
      arrival_q.record.corrupted <= found5.arrival.record.corrupted || corrupt;
      reception_o <= found5.reception;
    end
    if (valid2_q) begin
      found3_q <= found2_q;
      found3_q.arrival.record.bad_payload <= wrong_payload_i && found2_q.arrival.well_formed &&
          !found2_q.arrival.record.bad_icrc && found2_q.arrival.record.packet inside {PacketData, PacketResponse};
    end
    check_rules2_q <= 1'b0;
    if (valid1_q) begin
      // A QP number's low 12 bits index the table, and its high 12 must match the entry.
      automatic logic has_connection = arrival1_q.for_us && reception1.open &&
          reception1.generation == arrival1_q.record.destination_qp[23:12];
      found2_q <= '{reception: reception1, arrival: arrival1_q};
      found2_q.arrival.record.connection <= connection_t'(arrival1_q.record.destination_qp);
      found2_q.arrival.record.has_connection <= has_connection;
      // A copy is a frame that a rule delayed or duplicated, so the rules have already seen it.
      check_rules2_q <= (has_connection && !arrival1_q.record.copy) || arrival1_q.record.forwarded;
    end
    if (valid_i) arrival1_q <= arrival_i;
    {valid_o, valid3_q, valid2_q, valid1_q} <= rst_i ? '0 : {valid5, valid2_q, valid1_q, valid_i};
  end

  always_comb begin
    arrival_o = arrival_q;
    arrival_o.record.effect = follow_up_o.effect;
  end

  assign busy_o = valid1_q || valid2_q || valid3_q || delay_busy || valid_o;
endmodule
