rocelab_library(diagnosis
  SOURCES assessment.cpp captured.cpp comparison.cpp coverage.cpp criteria.cpp cure.cpp curves.cpp
          explanation.cpp habits.cpp replay.cpp standard.cpp symptom.cpp twin.cpp
          vendor_settings.cpp verdict.cpp
  PUBLIC rocelab::reproduce rocelab::scenario rocelab::traits)
