cmake_minimum_required(VERSION 3.22)
project(pmu_exporter VERSION 0.1.0 LANGUAGES C CXX)

option(PMU_TESTS "Build the tests and benchmarks" OFF)
option(PMU_GUEST_TESTS "Build the tests that run in the emulated guest" OFF)
option(PMU_WERROR "Treat warnings as errors" OFF)
option(PMU_UNITY "Compile several files at once, which makes a whole build three times quicker" ON)
set(PMU_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ${PMU_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Designated initializers leave out the fields that keep their defaults. In a unity build GCC takes
# every source file for a header, and warns of its private types.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${PMU_WERROR}>:-Werror>
                    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
add_link_options(-Wl,--as-needed)
if(PMU_SANITIZE)
  add_compile_options(-fsanitize=${PMU_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PMU_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
foreach(library civetweb deflate muparser prometheus-cpp-core re2 yaml-cpp)
  find_library(LIB_${library} ${library} REQUIRED)
endforeach()

file(GLOB_RECURSE pmu_sources CONFIGURE_DEPENDS pmu/*.cc)
add_library(pmu STATIC ${pmu_sources})
set_source_files_properties(pmu/events/pfm.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(pmu PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(pmu PUBLIC absl::statusor absl::strings absl::str_format absl::time ${LIB_re2}
                                 absl::synchronization Threads::Threads ${CMAKE_DL_LIBS})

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

file(GLOB_RECURSE exporter_sources CONFIGURE_DEPENDS exporter/*.cc)
list(FILTER exporter_sources EXCLUDE REGEX "/exporter/main\\.cc$")
add_library(exporter STATIC ${exporter_sources} ${PROJECT_BINARY_DIR}/generated/builtin.cc)
set_source_files_properties(${PROJECT_BINARY_DIR}/generated/builtin.cc exporter/main.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(exporter/main.cc PROPERTIES COMPILE_OPTIONS -Og)
target_include_directories(exporter PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(exporter PUBLIC pmu ${LIB_civetweb} ${LIB_deflate} ${LIB_muparser}
                                      ${LIB_prometheus-cpp-core} ${LIB_yaml-cpp})

add_executable(pmu_exporter exporter/main.cc)
target_link_libraries(pmu_exporter PRIVATE exporter)
if(PMU_SANITIZE STREQUAL thread)
  target_sources(pmu_exporter PRIVATE tests/tsan/mutex_annotations.cc)
endif()

add_subdirectory(pmu/probe)
include(cmake/package.cmake)

if(PMU_TESTS OR PMU_GUEST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
