rocelab_python_test(Releases.StoredFilesOpenAndJsonKeysRemain release_test.py $<TARGET_FILE:rocelab>)
