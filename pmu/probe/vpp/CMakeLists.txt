# VPP is stable only as source, so the plugin is built for each release. VPP_INCLUDE_DIR may be a
# list, as a build tree needs.
foreach(header vlib/vlib.h vpp/app/version.h)
  find_file(found ${header} PATHS ${VPP_INCLUDE_DIR} NO_DEFAULT_PATH NO_CACHE)
  if(NOT found)
    message(FATAL_ERROR "VPP's header ${header} is not in VPP_INCLUDE_DIR. For a build tree, write "
                        "-DVPP_INCLUDE_DIR=\"VPP/src;BUILD/CMakeFiles\"")
  endif()
  unset(found)
endforeach()
add_library(pmu_probe_plugin MODULE plugin.c)
set_target_properties(pmu_probe_plugin PROPERTIES PREFIX "" UNITY_BUILD OFF
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
target_compile_definitions(pmu_probe_plugin PRIVATE _GNU_SOURCE)
target_compile_options(pmu_probe_plugin PRIVATE -O2 -fno-strict-aliasing)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(pmu_probe_plugin PRIVATE -march=corei7)
endif()
target_include_directories(pmu_probe_plugin SYSTEM PRIVATE ${VPP_INCLUDE_DIR})
target_link_libraries(pmu_probe_plugin PRIVATE pmuprobe_static)
install(TARGETS pmu_probe_plugin DESTINATION ${CMAKE_INSTALL_LIBDIR}/vpp_plugins)
