# Sets LIB_NAME for each library, and HTTP_SERVER to the folder of exporter/http/ that suits civetweb.
find_package(Threads REQUIRED)

# Their warnings are not ours to mend.
function(add_outside_library name)
  add_library(${name}_from_source STATIC ${ARGN})
  target_compile_options(${name}_from_source PRIVATE -w)
  set_target_properties(${name}_from_source PROPERTIES UNITY_BUILD OFF)
  set(LIB_${name} ${name}_from_source PARENT_SCOPE)
endfunction()

set(system_libraries crypt deflate pfm re2 yaml-cpp)
if(EXISTS ${PMU_SOURCES}/civetweb/src/civetweb.c)
  set(HTTP_SERVER threaded)
  list(APPEND system_libraries ssl crypto)
  add_outside_library(civetweb exporter/http/threaded/civetweb_connection.c)
  target_include_directories(civetweb_from_source PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(civetweb_from_source SYSTEM PUBLIC ${PMU_SOURCES}/civetweb/include
                             PRIVATE ${PMU_SOURCES}/civetweb/src)
  # It reads what strangers send, so it is hardened as Debian's own build is.
  target_compile_options(civetweb_from_source PRIVATE -fstack-protector-strong -fstack-clash-protection
                         $<$<CONFIG:Release>:-D_FORTIFY_SOURCE=2>)
else()
  set(HTTP_SERVER pooled)
  list(APPEND system_libraries civetweb)
  message(WARNING "With the system's civetweb the daemon has no TLS, on Debian 12 no IPv6, and no defence "
                  "against many or slow clients. To have them, run deploy/sources.sh and configure again.")
endif()

foreach(library IN LISTS system_libraries ITEMS muparser prometheus-cpp-core)
  find_library(LIB_${library} ${library} REQUIRED)
endforeach()
find_package(absl REQUIRED)
set(LIB_absl absl::statusor absl::strings absl::str_format absl::synchronization absl::time)
if(HTTP_SERVER STREQUAL threaded)
  target_link_libraries(civetweb_from_source PUBLIC ${LIB_ssl} ${LIB_crypto})
endif()
