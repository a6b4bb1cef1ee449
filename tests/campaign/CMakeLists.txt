rocelab_python_test(Gallery.GivesItsDocumentedVerdicts gallery_test.py $<TARGET_FILE:rocelab>)
rocelab_python_test(Campaign.IsRightOnItsFirstBenches campaign.py --program $<TARGET_FILE:rocelab>
                    --benches 5 --jobs 1)
