add_test(NAME Releases.StoredFilesOpenAndJsonKeysRemain
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/release_test.py $<TARGET_FILE:rocelab>)
