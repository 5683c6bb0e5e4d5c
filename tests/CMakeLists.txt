include(GoogleTest)

# Test code is not worth optimising, and builds in half the time without it.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(support STATIC ${support_sources})
keep_clashes_out_of_unity(${support_sources})
target_compile_definitions(support PUBLIC PMU_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(support PUBLIC exporter_cli GTest::gmock)

add_executable(probe_subject probe/subject.cc support/workload.cc)
target_compile_options(probe_subject PRIVATE -O2)
target_link_libraries(probe_subject PRIVATE pmuprobe_static ${CMAKE_DL_LIBS})

function(add_test_program name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  keep_clashes_out_of_unity(${sources})
  target_link_libraries(${name} PRIVATE support GTest::gmock_main)
  add_dependencies(${name} pmu_exporter pipeline_example probe_subject)
endfunction()

add_executable(spin EXCLUDE_FROM_ALL guest/spin.c)
file(GLOB of_both_guests CONFIGURE_DEPENDS guest/*.cc e2e/cpu_time_test.cc e2e/interruptions_test.cc)
if(PMU_GUEST_TESTS)
  add_test_program(guest_tests ${of_both_guests} guest/arm/*.cc exporter/http/gzip_test.cc)
  add_dependencies(guest_tests spin)
  return()
endif()
add_test_program(guest_tests ${of_both_guests} guest/x86/*.cc)
add_dependencies(guest_tests spin)
set_target_properties(guest_tests PROPERTIES EXCLUDE_FROM_ALL ON)

add_test_program(unit_tests pmu/*.cc exporter/*.cc)
gtest_discover_tests(unit_tests TEST_PREFIX unit. TEST_LIST unit PROPERTIES TIMEOUT 120 DISCOVERY_TIMEOUT 60)

# One program and its libraries, with the probe and with the probe compiled out. A sanitizer's
# runtime would not survive their sandboxes, so they have a copy of the probe without one. So does the
# actor, whose page faults must be its own.
get_target_property(probe_sources pmuprobe_static SOURCES)
list(TRANSFORM probe_sources PREPEND ${PROJECT_SOURCE_DIR}/pmu/probe/)
add_library(plain_probe STATIC ${probe_sources})
add_library(no_probe INTERFACE)
target_compile_definitions(no_probe INTERFACE PMU_PROBE_DISABLE)
add_executable(actor probe/actor.c)
target_link_libraries(actor PRIVATE plain_probe Threads::Threads)
set(plain_targets plain_probe actor)
foreach(probe plain_probe no_probe)
  add_executable(sandboxed_${probe} probe/sandboxed.c probe/sandboxes.c)
  add_library(plugin_${probe} MODULE probe/plugin.c)
  add_library(early_${probe} SHARED probe/early.c)
  target_link_libraries(early_${probe} PRIVATE ${probe} -Wl,--exclude-libs,ALL)
  target_link_libraries(sandboxed_${probe} PRIVATE ${probe} early_${probe} Threads::Threads ${CMAKE_DL_LIBS})
  target_link_libraries(plugin_${probe} PRIVATE ${probe} -Wl,--exclude-libs,ALL)
  list(APPEND plain_targets sandboxed_${probe} plugin_${probe} early_${probe})
endforeach()
foreach(target ${plain_targets})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF POSITION_INDEPENDENT_CODE ON PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/pmu/probe)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -O2 -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endforeach()

# Most of these count real work, which a test beside them would disturb. Those that mostly wait for
# a timeout run side by side.
set(waiting *Sandboxes.*:RegionLosses.*:Clients.*:Health.*:HungPaths.*:Limits.*:Pipes.*:Prometheus.*:SlowStart.*:StalledLog.*:*StatusPage.*:WebConfig.*)
add_test_program(e2e_tests e2e/*.cc)
target_link_libraries(e2e_tests PRIVATE ${LIB_zlib})  # For the captures of VPP.
add_custom_target(plain_programs DEPENDS ${plain_targets})
add_dependencies(e2e_tests plain_programs)
gtest_discover_tests(e2e_tests TEST_PREFIX e2e. TEST_LIST e2e_waiting TEST_FILTER ${waiting}
                     PROPERTIES TIMEOUT 180 DISCOVERY_TIMEOUT 60)
gtest_discover_tests(e2e_tests TEST_PREFIX e2e. TEST_LIST e2e_serial TEST_FILTER -${waiting}
                     PROPERTIES TIMEOUT 180 RUN_SERIAL ON DISCOVERY_TIMEOUT 60)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/labels.cmake)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  foreach(name daemon_bench probe_bench sampling_bench workloads_bench writer_bench)
    add_executable(${name} EXCLUDE_FROM_ALL bench/${name}.cc)
    target_compile_options(${name} PRIVATE -O2)
    target_link_libraries(${name} PRIVATE support pmuprobe benchmark::benchmark)
    add_dependencies(${name} pmu_exporter)
  endforeach()
endif()

# It links only with the preset `fuzz`.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cc)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzzer PRIVATE support)
