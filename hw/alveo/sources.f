mac_port.sv
rocelab_kernel.sv
