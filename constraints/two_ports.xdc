
# Forwarded frames, congestion and the time cross between the two ports.
set_max_delay -datapath_only -from $mac0_clock -to $mac1_clock 3.0
set_max_delay -datapath_only -from $mac1_clock -to $mac0_clock 3.0
