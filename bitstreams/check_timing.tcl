# Writes the linked design's worst setup and hold slack to slack.txt, and fails if either is negative.
# Vitis itself would slow the shell's clock and carry on.
set run link/link/vivado/vpl/prj/prj.runs/impl_1
set checkpoints [concat [glob -nocomplain $run/*_postroute_physopt.dcp] [glob -nocomplain $run/*_routed.dcp]]
if {[llength $checkpoints] == 0} {
    error "there is no routed checkpoint in $run"
}
open_checkpoint [lindex $checkpoints 0]
report_timing_summary -max_paths 20 -file timing.rpt

set out [open slack.txt w]
foreach kind {setup hold} {
    set slack [get_property SLACK [get_timing_paths -$kind -max_paths 1]]
    if {![string is double -strict $slack] || $slack < 0} {
        error "the worst $kind slack is $slack ns"
    }
    puts $out $slack
}
close $out
