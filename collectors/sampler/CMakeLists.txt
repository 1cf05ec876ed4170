if(TARGET counters)
  bankwatch_part(sampler
    SOURCES allowance.c clients.c gpus.c inlet.c sampler.c tenants.c
    PUBLIC common
    PRIVATE counters schema_reader spool_shipper)
else()
  bankwatch_part(sampler SOURCES without_cupti.c PUBLIC common)
endif()
