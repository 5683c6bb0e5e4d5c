# The libraries that may come as source. Each is the makers' release as Debian 13 keeps it, pinned by
# its hash. When Debian has dropped a file, its snapshot archive still has it, under its SHA-1.
set(PIN_civetweb c/civetweb/civetweb_1.16+dfsg.orig.tar.xz e6fccab4dc16d90bdd113c36ab5872c2a11b6320
    41dbfd68cd3b914ce440a5813f21058813b61a972600cc04fb8233a0d2d04fe4)
set(PIN_libpfm4 libp/libpfm4/libpfm4_4.13.0+git99-gc5587f9.orig.tar.xz 4e11ae66592f45457a07b80d5a2805fc566131f5
    8a3be60c0b9a2e73f9dc566fe007d9cba55d606d7fc414fbf6fac610e40d0c37)
set(PIN_pegtl t/tao-pegtl/tao-pegtl_3.2.7.orig.tar.gz 058589ba532d026fd6b3a4c66899f56834d0a2fc
    15165db7a5631d78ca7be2ea9653dd6e6e49018971ccde691110fb256b8a3148)
set(PIN_prometheus-cpp p/prometheus-cpp/prometheus-cpp_1.0.2.orig.tar.gz d8108b8a223f5f272eedbd3c09e27e326d18f2fe
    65838fed64c4667140a574b78eb9f5c995bab80d575b082c9c677c6795c3c607)

# Sets SOURCE_NAME to the library's folder: the one in PMU_SOURCES, or else a download. If that fails,
# adds a line to `missing`.
function(find_source name)
  set(source ${PMU_SOURCES}/${name})
  if(NOT (PMU_SOURCES AND EXISTS ${source}))
    list(POP_FRONT PIN_${name} path sha1 sha256)
    set(folder ${PROJECT_BINARY_DIR}/downloads/${sha1})
    set(url http://deb.debian.org/debian/pool/main/${path})
    foreach(place ${url} http://snapshot.debian.org/file/${sha1})
      if(NOT EXISTS ${folder})
        message(STATUS "Downloading the source of ${name} from ${place}")
        file(DOWNLOAD ${place} ${folder}.tar INACTIVITY_TIMEOUT 30 STATUS outcome)
        file(SHA256 ${folder}.tar actual)
        if(actual STREQUAL sha256)
          file(ARCHIVE_EXTRACT INPUT ${folder}.tar DESTINATION ${folder}.new)
          file(RENAME ${folder}.new ${folder})
        endif()
      endif()
    endforeach()
    file(GLOB source ${folder}/*)
    if(NOT source)
      set(missing ${missing} "the source of ${name}: unpack ${url} as ${PMU_SOURCES}/${name}" PARENT_SCOPE)
    endif()
  endif()
  set(SOURCE_${name} ${source} PARENT_SCOPE)
endfunction()

# Their warnings are not ours to mend.
function(add_outside_library name)
  add_library(${name} STATIC ${ARGN})
  target_compile_options(${name} PRIVATE -w)
endfunction()

# add_made_library(NAME ARCHIVE MAKEFILE MAKE_ARGUMENT...): one that its own makefile builds.
function(add_made_library name archive makefile)
  cmake_path(GET makefile PARENT_PATH folder)
  add_custom_command(
    OUTPUT ${archive}
    COMMAND ${MAKE} -sB -C ${folder} -f ${makefile} CC=${CMAKE_C_COMPILER} ${ARGN} >${name}.log
    DEPENDS ${makefile}
    COMMENT "Building ${name}")
  add_custom_target(${name}_archive DEPENDS ${archive})
  add_library(${name} STATIC IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${archive})
  add_dependencies(${name} ${name}_archive)
endfunction()
