# Sets LIB_NAME for each library.
find_package(Threads REQUIRED)

# Their warnings are not ours to mend.
function(add_outside_library name)
  add_library(${name}_from_source STATIC ${ARGN})
  target_compile_options(${name}_from_source PRIVATE -w)
  set_target_properties(${name}_from_source PROPERTIES UNITY_BUILD OFF)
  set(LIB_${name} ${name}_from_source PARENT_SCOPE)
endfunction()

foreach(library civetweb libisal prometheus-cpp)
  if((PMU_STATIC OR library STREQUAL civetweb) AND NOT EXISTS ${PMU_SOURCES}/${library})
    message(FATAL_ERROR "This build needs the source of ${library}. Run deploy/sources.sh")
  endif()
endforeach()

set(system_libraries crypt pfm re2 yaml-cpp ssl crypto)
add_outside_library(civetweb exporter/http/civetweb_connection.c)
target_include_directories(civetweb_from_source PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(civetweb_from_source SYSTEM PUBLIC ${PMU_SOURCES}/civetweb/include
                           PRIVATE ${PMU_SOURCES}/civetweb/src)
# It reads what strangers send, so it is hardened as Debian's own build is.
target_compile_options(civetweb_from_source PRIVATE -fstack-protector-strong -fstack-clash-protection
                       $<$<CONFIG:Release>:-D_FORTIFY_SOURCE=2>)

if(PMU_STATIC)
  file(GLOB_RECURSE sources ${PMU_SOURCES}/prometheus-cpp/core/src/*.cc)
  add_outside_library(prometheus-cpp-core ${sources})
  set_target_properties(prometheus-cpp-core_from_source PROPERTIES UNITY_BUILD ON)
  # Level 4 leaves out AVX-512, which would lower the clock of the core that serves a scrape.
  set(isal ${PROJECT_BINARY_DIR}/isal/libisal.a)
  add_custom_command(
    OUTPUT ${isal}
    COMMAND make -sB -C ${PMU_SOURCES}/libisal -f Makefile.unx lib units=igzip as_feature_level=4 have_threads=n
            host_cpu=${CMAKE_SYSTEM_PROCESSOR} CC=${CMAKE_C_COMPILER} STRIP_gcc=
            O=${PROJECT_BINARY_DIR}/isal lib_name=${isal} >isal.log
    DEPENDS ${PMU_SOURCES}/libisal.version
    COMMENT "Building ISA-L")
  add_custom_target(isal_archive DEPENDS ${isal})
  add_library(isal_from_source STATIC IMPORTED)
  set_target_properties(isal_from_source PROPERTIES IMPORTED_LOCATION ${isal})
  add_dependencies(isal_from_source isal_archive)
  set(LIB_isal isal_from_source)
  # By their bare names, a program linked with -static gets the archives, and the tests the others.
  foreach(library IN LISTS system_libraries)
    set(LIB_${library} ${library})
  endforeach()
  list(APPEND LIB_crypto z zstd)  # Debian 13's OpenSSL uses them.
  # abseil's CMake package names only its shared libraries.
  find_library(ABSL_ARCHIVE libabsl_base.a REQUIRED)
  get_filename_component(folder ${ABSL_ARCHIVE} DIRECTORY)
  file(GLOB archives ${folder}/libabsl_*.a)
  list(JOIN archives " " archives)
  set(LIB_absl "-Wl,--start-group ${archives} -Wl,--end-group")
else()
  foreach(library IN LISTS system_libraries ITEMS isal prometheus-cpp-core)
    find_library(LIB_${library} ${library} REQUIRED)
  endforeach()
  find_package(absl REQUIRED)
  set(LIB_absl absl::statusor absl::strings absl::str_format absl::synchronization absl::time)
endif()
target_link_libraries(civetweb_from_source PUBLIC ${LIB_ssl} ${LIB_crypto})
