rocelab_python_test(Bitstreams.AreBuiltByRecordingStandIns bitstreams_test.py ${CMAKE_COMMAND})
