# Packages the kernel as rocelab_kernel.xo. Vivado runs it in the folder of one card's constraints.
set here [file dirname [file normalize [info script]]]
source card.tcl
source [file join $here cmac.tcl]
set ports [llength $macs]

proc sources_in {folder} {
    set list [open [file join $folder sources.f]]
    set paths {}
    foreach name [read $list] {
        lappend paths [file normalize [file join $folder $name]]
    }
    close $list
    return $paths
}

create_project -force kernel project -part $part
add_files -norecurse [concat [sources_in $here/../hw] [sources_in $here/../hw/alveo]]
add_files -norecurse -fileset constrs_1 [list [file normalize timing.xdc]]
# The clocks that it names exist only once the CMACs' own constraints have been read.
set_property -dict {PROCESSING_ORDER LATE USED_IN_SYNTHESIS false} [get_files timing.xdc]
for {set port 0} {$port < $ports} {incr port} {
    create_cmac $port {*}[lindex $macs $port] $refclk_mhz
}
set_property -dict [list top rocelab_kernel generic Ports=$ports] [current_fileset]
update_compile_order -fileset sources_1

ipx::package_project -root_dir ip -vendor rocelab -library kernel -taxonomy /KernelIP -import_files -set_current false
ipx::unload_core ip/component.xml
ipx::edit_ip_in_project -upgrade true -name edit -directory ip ip/component.xml
set core [ipx::current_core]

set_property value $ports [ipx::get_hdl_parameters Ports -of_objects $core]
foreach parameter [ipx::get_user_parameters -of_objects $core] {
    ipx::remove_user_parameter [get_property NAME $parameter] $core
}

foreach bus {s_axi_control m_axi} {
    ipx::associate_bus_interfaces -busif $bus -clock ap_clk $core
}
# Vitis would tie a clock interface to the kernel's clock; link.cfg connects this pin instead.
ipx::remove_bus_interface init_clk $core

proc add_interface {core name kind mode pins} {
    set bus [ipx::add_bus_interface $name $core]
    set_property abstraction_type_vlnv xilinx.com:interface:${kind}_rtl:1.0 $bus
    set_property bus_type_vlnv xilinx.com:interface:${kind}:1.0 $bus
    set_property interface_mode $mode $bus
    foreach {logical suffix} $pins {
        set_property physical_name ${name}_$suffix [ipx::add_port_map $logical $bus]
    }
}

for {set port 0} {$port < $ports} {incr port} {
    add_interface $core gt_port$port gt master {GRX_P rxp GRX_N rxn GTX_P txp GTX_N txn}
    add_interface $core gt_refclk$port diff_clock slave {CLK_P p CLK_N n}
}
if {$ports == 1} {
    foreach pin {gt_port1_rxp gt_port1_rxn gt_refclk1_p gt_refclk1_n} {
        set_property driver_value 0 [ipx::get_ports $pin -of_objects $core]
    }
}

set_property sdx_kernel true $core
set_property sdx_kernel_type rtl $core
set_property supported_families { } $core
set_property auto_family_support_level level_2 $core
ipx::create_xgui_files $core
ipx::update_checksums $core
ipx::save_core $core
close_project -delete

package_xo -xo_path rocelab_kernel.xo -kernel_name rocelab_kernel -ip_directory ip -kernel_xml kernel.xml
