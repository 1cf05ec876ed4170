bankwatch_part(schema_detect
  SOURCES comparison.c comparison_json.c detector.c detector_state.c evidence.c levels.c profile.c
          public_id.c share.c tally.c track.c
  PUBLIC schema_figures)
