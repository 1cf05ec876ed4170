add_library(identity_scene STATIC scene.c)
target_link_libraries(identity_scene PUBLIC identity test_support)

unit_test(identity_runs identity_scene)
unit_test(identity_workloads identity_scene)
unit_test(identity_controllers identity_scene)
unit_test(identity_settings identity_scene)
unit_test(identity_process identity)
