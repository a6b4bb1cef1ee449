set(benches bench_pkg.sv cell_benches.sv keeping_benches.sv receiving_benches.sv sending_benches.sv
    train_benches.sv)
rocelab_verilate(stages_design TOP stages SOURCES ${ROCELAB_RTL_SOURCES} ${benches} stages.sv
                 UNOPTIMISED )
rocelab_verilate(stages_design TOP crc_pair SOURCES ${ROCELAB_RTL_SOURCES} crc_pair.sv UNOPTIMISED)
rocelab_tests(hw_tests SOURCES beat_crc_test.cpp stages_test.cpp
              LIBRARIES stages_design PkgConfig::ISAL)
