# Makes the IP that hw/alveo/mac_port.sv instantiates. Its control and status are pins, not registers.
# With its own flow control off, it hands pause frames to the engine like any others.
proc create_cmac {port site gt_group refclk_mhz} {
    set name cmac_usplus_$port
    create_ip -name cmac_usplus -vendor xilinx.com -library ip -module_name $name
    set_property -dict [list \
        CONFIG.CMAC_CAUI4_MODE 1 \
        CONFIG.NUM_LANES 4x25 \
        CONFIG.USER_INTERFACE AXIS \
        CONFIG.GT_REF_CLK_FREQ $refclk_mhz \
        CONFIG.GT_DRP_CLK 100 \
        CONFIG.CMAC_CORE_SELECT $site \
        CONFIG.GT_GROUP_SELECT $gt_group \
        CONFIG.INCLUDE_SHARED_LOGIC 2 \
        CONFIG.INCLUDE_RS_FEC 1 \
        CONFIG.ENABLE_AXI_INTERFACE 0 \
        CONFIG.ENABLE_PIPELINE_REG 1 \
        CONFIG.ENABLE_TIME_STAMPING 0 \
        CONFIG.TX_FLOW_CONTROL 0 \
        CONFIG.RX_FLOW_CONTROL 0 \
        CONFIG.RX_FORWARD_CONTROL_FRAMES 1 \
        CONFIG.RX_MAX_PACKET_LEN 9600 \
    ] [get_ips $name]
    generate_target all [get_ips $name]
}
