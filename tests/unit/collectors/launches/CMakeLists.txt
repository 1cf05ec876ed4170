if(TARGET launches)
  unit_test(call_gate launches)
  unit_test(driver_hooks launches)
endif()
