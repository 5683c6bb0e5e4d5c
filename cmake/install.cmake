# What `cmake --install` puts in place. Only the packages write to /etc, as only they know not to
# overwrite a user's edits.
install(TARGETS pmu_exporter)
install(DIRECTORY config/ DESTINATION ${CMAKE_INSTALL_DATADIR}/pmu_exporter)
install(DIRECTORY deploy/grafana/dashboards deploy/prometheus DESTINATION ${CMAKE_INSTALL_DATADIR}/pmu_exporter)
install(FILES deploy/systemd/bpf.conf deploy/systemd/perfmon-only.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/pmu_exporter)
install(FILES deploy/systemd/pmu_exporter.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME pmu_exporter.conf)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

add_custom_target(installed)
add_dependencies(installed pmu_exporter pmuprobe pmuprobe_static)
if(TARGET pmu_probe_plugin)
  add_dependencies(installed pmu_probe_plugin)
endif()

# The program prints its own man page and completion, so it has to run on this machine.
if(NOT CMAKE_CROSSCOMPILING AND NOT PMU_SANITIZE)
  set(page manual/man/man1/pmu_exporter.1)
  set(completion manual/bash-completion/completions/pmu_exporter)
  add_custom_command(
    OUTPUT ${page} ${completion}
    COMMAND pmu_exporter --help-man >${page}
    COMMAND pmu_exporter --completion-script-bash >${completion}
    DEPENDS pmu_exporter
    COMMENT "Writing the man page and the completion")
  add_custom_target(manual_files ALL DEPENDS ${page} ${completion})
  add_dependencies(installed manual_files)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/manual/ DESTINATION ${CMAKE_INSTALL_DATADIR})
endif()
