set(benches bench_pkg.sv cell_benches.sv keeping_benches.sv receiving_benches.sv sending_benches.sv
    train_benches.sv)
rocelab_verilate(stages_design TOP stages SOURCES ${ROCELAB_RTL_SOURCES} ${benches} stages.sv
                 OPTIMISE -O0)
rocelab_verilate(stages_design TOP crc_pair SOURCES ${ROCELAB_RTL_SOURCES} crc_pair.sv OPTIMISE -O0)
rocelab_tests(. LIBRARIES rocelab::card stages_design PkgConfig::ISAL PROPERTIES COST 10)
