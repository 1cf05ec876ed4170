bankwatch_part(schema_banks
  SOURCES bank_model.c explain.c explanation_text.c layout_search.c occupancy.c races.c
          shared_arrays.c
  PUBLIC schema_batch)
