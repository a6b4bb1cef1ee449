add_test(NAME Gallery.GivesItsDocumentedVerdicts
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/gallery_test.py $<TARGET_FILE:rocelab>)
add_test(NAME Campaign.IsRightOnItsFirstBenches
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/campaign.py --program $<TARGET_FILE:rocelab>
                 --benches 5 --jobs 1)
