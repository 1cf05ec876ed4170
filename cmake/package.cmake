# `cmake --install`, and the .deb and tarball of `cpack`. No installed file holds the prefix, so the
# tree works wherever it is put. That is also why the folders are not GNUInstallDirs'.

set(BANKWATCH_RELEASE_LIBRARY "" CACHE FILEPATH
    "A libbankwatch.so from deploy/build-library.sh, to install in place of this build's")

install(TARGETS bankwatch RUNTIME DESTINATION bin)
if(BANKWATCH_RELEASE_LIBRARY)
  install(FILES ${BANKWATCH_RELEASE_LIBRARY} DESTINATION lib/bankwatch RENAME libbankwatch.so)
elseif(TARGET library)
  install(TARGETS library LIBRARY DESTINATION lib/bankwatch)
endif()
if(TARGET explain_library)
  install(TARGETS explain_library LIBRARY DESTINATION lib/bankwatch)
endif()
install(PROGRAMS deploy/slurm/task-prolog.sh DESTINATION lib/bankwatch RENAME slurm-task-prolog)
install(PROGRAMS deploy/slurm/prolog.sh DESTINATION lib/bankwatch RENAME slurm-prolog)
install(PROGRAMS deploy/kubernetes/sidecar-ship.sh DESTINATION lib/bankwatch RENAME sidecar-ship)

install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN *.service)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME bankwatch.conf)
install(FILES deploy/systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME bankwatch.conf)
install(FILES deploy/systemd/bankwatch.env deploy/dcgm-counters.csv DESTINATION share/bankwatch)
install(DIRECTORY deploy/kubernetes DESTINATION share/bankwatch PATTERN *.sh EXCLUDE)
install(DIRECTORY deploy/monitoring deploy/nginx examples/recorded DESTINATION share/bankwatch
        OPTIONAL)
install(DIRECTORY docs/ DESTINATION share/doc/bankwatch)

# The program writes its own man page, from its table of commands.
install(CODE "
  execute_process(COMMAND \"$<TARGET_FILE:bankwatch>\" --man COMMAND gzip -9n
                  OUTPUT_FILE \"${PROJECT_BINARY_DIR}/bankwatch.1.gz\" RESULTS_VARIABLE results)
  if(NOT results STREQUAL \"0;0\")
    message(FATAL_ERROR \"cannot make the man page: \${results}\")
  endif()")
install(FILES ${PROJECT_BINARY_DIR}/bankwatch.1.gz DESTINATION share/man/man1)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME bankwatch-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "Bankwatch maintainers" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "monitor of shared-memory bank conflicts on NVIDIA GPUs")
set(CPACK_PACKAGE_DESCRIPTION
    "Measures the CUDA kernels of unmodified jobs, keeps their history, and says
when one got worse and in which commit. No service starts until it is enabled.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd-sysusers | systemd, systemd-tmpfiles | systemd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, git")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
  configure_file(deploy/debian/${script}.sh debian/${script} COPYONLY)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/${script})
endforeach()
include(CPack)
