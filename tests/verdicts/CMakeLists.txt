foreach(suite IN ITEMS Symptoms Bounds Noise Baselines Typical)
  rocelab_python_test(Verdicts.${suite} verdicts_test.py $<TARGET_FILE:rocelab> ${suite})
endforeach()
