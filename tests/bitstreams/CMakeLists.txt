add_test(NAME Bitstreams.AreBuiltByRecordingStandIns
         COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/bitstreams_test.py ${CMAKE_COMMAND})
