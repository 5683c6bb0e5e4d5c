# It stands alone too, for those who want the probe without the exporter's libraries:
#   cmake -S pmu/probe -B build-probe
cmake_minimum_required(VERSION 3.22)
project(pmuprobe VERSION 1.0.0 LANGUAGES C)
include(GNUInstallDirs)
find_package(Threads REQUIRED)

set(sources alarm.c connection.c descriptors.c host.c image.c link_thread.c own_cost.c plan.c
    program_threads.c regions.c samples.c sampling.c)
add_library(pmuprobe SHARED ${sources})
add_library(pmuprobe_static STATIC ${sources})
foreach(library pmuprobe pmuprobe_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME pmuprobe C_STANDARD 11 UNITY_BUILD OFF
                        POSITION_INDEPENDENT_CODE ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}
                        ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
  target_compile_definitions(${library} PRIVATE _GNU_SOURCE)
  target_compile_options(${library} PRIVATE -O2)
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR}/../..
                             PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_options(${library} PUBLIC -pthread)
  add_library(pmuprobe::${library} ALIAS ${library})
endforeach()
set_target_properties(pmuprobe PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
# It stays loaded, so that a plugin which is loaded again finds its threads still counted.
target_link_options(pmuprobe PRIVATE -Wl,-z,nodelete)

add_executable(pipeline_example example/pipeline.c)
set_target_properties(pipeline_example PROPERTIES UNITY_BUILD OFF)
target_link_libraries(pipeline_example PRIVATE pmuprobe)

install(TARGETS pmuprobe pmuprobe_static EXPORT pmuprobe INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES pmu_probe.h TYPE INCLUDE)
install(EXPORT pmuprobe FILE pmuprobeConfig.cmake NAMESPACE pmuprobe::
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/pmuprobe)
# By its own place, so that it holds under any `cmake --install --prefix`.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(pmuprobe.pc.in pmuprobe.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pmuprobe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

find_path(VPP_INCLUDE_DIR vlib/vlib.h DOC "VPP's headers, for the plugin")
if(VPP_INCLUDE_DIR)
  add_subdirectory(vpp)
else()
  message(STATUS "The VPP plugin is not built, as VPP's headers (vlib/vlib.h) were not found. "
                 "Install vpp-dev, or set VPP_INCLUDE_DIR")
endif()
