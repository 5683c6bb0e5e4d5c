cmake_minimum_required(VERSION 3.22)
project(pmu_exporter VERSION 0.3.0 LANGUAGES C CXX)

option(PMU_TESTS "Build the tests and benchmarks" OFF)
option(PMU_GUEST_TESTS "Build the tests that run in the emulated Arm guest, and no others" OFF)
option(PMU_WERROR "Treat warnings as errors" OFF)
option(PMU_UNITY "Compile several files at once, which makes a whole build three times quicker" ON)
option(PMU_PRECOMPILE "Precompile the header that nearly all files include" OFF)
option(PMU_STATIC "Link pmu_exporter into one file that needs no library" OFF)
set(PMU_SOURCES ${PROJECT_SOURCE_DIR}/build-sources CACHE PATH "Sources to use in place of downloads, as from deploy/sources.sh")
set(PMU_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ${PMU_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Designated initializers leave out the fields that keep their defaults. In a unity build GCC takes
# every source file for a header, and warns of its private types.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${PMU_WERROR}>:-Werror>
                    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>
                    "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wthread-safety;-Wthread-safety-beta>")
add_compile_options($<$<CONFIG:Release>:-ffunction-sections> $<$<CONFIG:Release>:-fdata-sections>)
add_link_options(-Wl,--as-needed)
if(PMU_SANITIZE)
  add_compile_options(-fsanitize=${PMU_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PMU_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/libraries.cmake)
include(cmake/bpf.cmake)

file(GLOB builtin_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     config/*.yaml config/bundles/*.yaml config/events/*.yaml exporter/serve/page/*.html
     exporter/serve/page/*.css exporter/serve/page/*.js)
string(JOIN "," builtin_list ${builtin_files})
add_custom_command(
  OUTPUT generated/builtin.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${builtin_list}
          -DOUTPUT=generated/builtin.cc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${builtin_files} cmake/embed.cmake
  COMMENT "Embedding config/ and the status page")
configure_file(exporter/base/version.h.in generated/exporter/base/version.h)

# From the bottom up. docs/dev/architecture.md says what each folder does.
include(cmake/layers.cmake)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
add_layer(pmu/base LINKS ${LIB_re2} ${LIB_absl} ${LIB_json} Threads::Threads)
add_layer(pmu/encoding USES pmu/base)
add_layer(pmu/machine USES pmu/encoding)
add_layer(pmu/events USES pmu/machine LINKS libpfm)
add_layer(pmu/perf USES pmu/events)
add_layer(pmu/workloads USES pmu/base)
add_layer(exporter/base USES pmu/base)
add_layer(exporter/config USES exporter/base pmu/perf pmu/workloads LINKS ${LIB_prometheus} ${LIB_yaml})
add_layer(exporter/plan USES exporter/config)
add_layer(exporter/discover USES exporter/plan)
add_layer(exporter/series USES exporter/discover)
add_layer(exporter/count USES exporter/series)
add_layer(exporter/scheduler USES exporter/count)
add_layer(exporter/bpf USES exporter/scheduler SUBFOLDERS ${BPF_BACKEND} LINKS ${LIB_bpf})
add_layer(exporter/packets USES exporter/count)
add_layer(exporter/regions USES exporter/count)
add_layer(exporter/selftest USES exporter/series)
add_layer(exporter/verdict USES exporter/series)
add_layer(exporter/collect USES exporter/bpf exporter/packets exporter/regions exporter/selftest)
add_layer(exporter/http USES exporter/config LINKS civetweb ${LIB_crypt} ${LIB_isal})
add_layer(exporter/serve USES exporter/collect exporter/http exporter/verdict)
add_layer(exporter/daemon USES exporter/serve)
add_layer(exporter/import USES exporter/plan LINKS ${LIB_pegtl})
add_layer(exporter/recording USES exporter/base LINKS ${LIB_Boost})
add_layer(exporter/cli USES exporter/daemon exporter/import exporter/recording LINKS ${LIB_cli11})
if(TARGET bpf_object)
  add_dependencies(exporter_bpf bpf_object)
endif()
target_sources(exporter_config PRIVATE ${PROJECT_BINARY_DIR}/generated/builtin.cc)
set_source_files_properties(${PROJECT_BINARY_DIR}/generated/builtin.cc pmu/events/pfm.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(pmu_exporter exporter/main.cc)
target_link_libraries(pmu_exporter PRIVATE exporter_cli)
# These run at the start, at a reload or as a command. Optimised for size, they compile sooner and
# add less to the daemon's resident memory. The linker keeps the first copy that it meets of an
# inline function or template, so a scrape's folders go before them, with their faster copies.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  set_property(TARGET pmu_exporter exporter_cli exporter_daemon exporter_config
                      exporter_import exporter_recording exporter_selftest exporter_verdict
                      pmu_events pmu_machine pmu_workloads
               APPEND PROPERTY COMPILE_OPTIONS -Os)
  foreach(folder serve http collect count series)
    target_sources(pmu_exporter PRIVATE $<TARGET_OBJECTS:exporter_${folder}>)
  endforeach()
endif()
# Not -static-pie: the loader would write to every page of libpfm4's and OpenSSL's tables.
if(PMU_STATIC)
  target_link_options(pmu_exporter PRIVATE -static -Wl,--gc-sections,-z,relro,-z,now,-z,noexecstack)
endif()
if(PMU_SANITIZE STREQUAL thread)
  target_sources(pmu_exporter PRIVATE tests/tsan/mutex_annotations.cc)
endif()

add_subdirectory(pmu/probe)
include(cmake/install.cmake)

if(PMU_TESTS OR PMU_GUEST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
