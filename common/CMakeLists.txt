bankwatch_part(common
  SOURCES buffer.c failure.c file_watch.c hash.c json_writer.c map.c markdown_span.c text.c
          text_file.c times.c worker.c
  PUBLIC m)
