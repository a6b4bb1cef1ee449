rocelab_verilate(crc_pair_design TOP crc_pair SOURCES ${ROCELAB_RTL_SOURCES} crc_pair.sv)
rocelab_tests(hw_tests SOURCES beat_crc_test.cpp LIBRARIES crc_pair_design PkgConfig::ISAL)
