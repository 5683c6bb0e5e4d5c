# Sets LIB_NAME for each library, or stops and names all that are missing.
include(cmake/find.cmake)
include(cmake/sources.cmake)
find_package(Threads REQUIRED)

find_module(absl "Abseil" 20220623 absl_statusor absl_strings absl_str_format absl_synchronization absl_time)
find_module(cli11 "CLI11" 2.1 CLI11)
find_module(crypt "libxcrypt" 4.4 libxcrypt)
find_module(isal "ISA-L" 2.30 libisal)
find_module(json "nlohmann/json" 3.11 nlohmann_json)
find_module(openssl "OpenSSL" 3.0 libssl libcrypto)
find_module(re2 "RE2" 0 re2)  # Up to 2022, its file gives the version as 0.0.0.
find_module(yaml "yaml-cpp" 0.7 yaml-cpp)
find_config(Boost "Boost's headers" 1.74 Boost::headers)
if(PMU_TESTS OR PMU_GUEST_TESTS)
  find_config(GTest "GoogleTest with GoogleMock" 1.12 GTest::gmock)
  find_module(zlib "zlib" 1.2 zlib)
endif()
# Its new names for locking do not exist in Debian 12's, and it warns of the old ones.
if(absl_absl_synchronization_VERSION GREATER_EQUAL 20250814)
  add_compile_options(-Wno-deprecated-declarations)
endif()
set(must_be_installed ${missing})

# Not every distribution has these three. They are downloaded if nothing else is missing.
find_module(prometheus "prometheus-cpp" 1.0 prometheus-cpp-core)
find_config(pegtl "PEGTL" 3.2 taocpp::pegtl)
# It has neither a package nor a pkg-config file, and its header gives no more of its version than 4.
find_path(PFM_HEADERS perfmon/pfmlib_perf_event.h)
find_library(PFM_LIBRARY pfm)
find_program(MAKE NAMES gmake make)
if(NOT (PFM_HEADERS AND PFM_LIBRARY))
  list(APPEND missing "libpfm 4")
endif()
if(NOT MAKE AND (PMU_STATIC OR "libpfm 4" IN_LIST missing))
  list(APPEND missing make)
  list(APPEND must_be_installed make)
endif()
if(must_be_installed)
  list(TRANSFORM missing APPEND ", or else CMake will download its source" REGEX "^(prometheus-cpp|PEGTL|libpfm)")
  stop_if_missing("docs/deployment.md lists the program's packages for Debian, Ubuntu, Fedora and Arch.")
endif()

set(missing "")
find_source(civetweb)
if(NOT LIB_prometheus)
  find_source(prometheus-cpp)
endif()
if(NOT LIB_pegtl)
  find_source(pegtl)
endif()
if(NOT (PFM_HEADERS AND PFM_LIBRARY))
  find_source(libpfm4)
endif()
if(PMU_STATIC)  # Debian has no archives of these two, so its own sources of them are compiled.
  set(SOURCE_prometheus-cpp ${PMU_SOURCES}/prometheus-cpp)
  if(NOT (EXISTS ${SOURCE_prometheus-cpp} AND EXISTS ${PMU_SOURCES}/libisal))
    list(APPEND missing "the sources of ISA-L and prometheus-cpp, for PMU_STATIC: run deploy/sources.sh")
  endif()
endif()
stop_if_missing()

add_outside_library(civetweb exporter/http/civetweb_connection.c)
target_include_directories(civetweb PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(civetweb SYSTEM PUBLIC ${SOURCE_civetweb}/include PRIVATE ${SOURCE_civetweb}/src)
# It reads what strangers send, so it is hardened as Debian's own build is.
target_compile_options(civetweb PRIVATE -fstack-protector-strong -fstack-clash-protection
                       $<$<CONFIG:Release>:-D_FORTIFY_SOURCE=2>)
target_link_libraries(civetweb PUBLIC ${LIB_openssl})
set_target_properties(civetweb PROPERTIES UNITY_BUILD OFF)

if(SOURCE_prometheus-cpp)
  file(GLOB_RECURSE sources ${SOURCE_prometheus-cpp}/core/src/*.cc)
  add_outside_library(prometheus_core ${sources})
  if(NOT LIB_prometheus)  # Otherwise the installed headers serve.
    file(CONFIGURE OUTPUT prometheus_core/prometheus/detail/core_export.h CONTENT "#define PROMETHEUS_CPP_CORE_EXPORT\n")
    target_include_directories(prometheus_core SYSTEM PUBLIC ${SOURCE_prometheus-cpp}/core/include
                               ${PROJECT_BINARY_DIR}/prometheus_core)
  endif()
  set(LIB_prometheus prometheus_core)
endif()

if(SOURCE_pegtl)
  add_library(pegtl INTERFACE)
  target_include_directories(pegtl SYSTEM INTERFACE ${SOURCE_pegtl}/include)
  set(LIB_pegtl pegtl)
endif()

if(SOURCE_libpfm4)
  add_made_library(libpfm ${SOURCE_libpfm4}/lib/libpfm.a ${SOURCE_libpfm4}/lib/Makefile
                   AR=${CMAKE_AR} DBG=-w OPTIM=-fPIC libpfm.a)
  set(PFM_HEADERS ${SOURCE_libpfm4}/include)
else()
  add_library(libpfm INTERFACE)
  target_link_libraries(libpfm INTERFACE $<IF:$<BOOL:${PMU_STATIC}>,-lpfm,${PFM_LIBRARY}>)
endif()
target_include_directories(libpfm SYSTEM INTERFACE ${PFM_HEADERS})

if(PMU_STATIC)
  # Level 4 leaves out AVX-512, which would lower the clock of the core that serves a scrape.
  set(isal ${PROJECT_BINARY_DIR}/isal)
  add_made_library(libisal ${isal}/libisal.a ${PMU_SOURCES}/libisal/Makefile.unx lib units=igzip as_feature_level=4
                   have_threads=n host_cpu=${CMAKE_SYSTEM_PROCESSOR} STRIP_gcc= O=${isal} lib_name=${isal}/libisal.a)
  set(LIB_isal libisal)
endif()
