unit_test(detector schema_detect)
unit_test(detector_state schema_detect)
unit_test(evidence schema_detect)
unit_test(tally schema_detect)
