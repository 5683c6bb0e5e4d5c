# How libraries are looked for. Each function that finds one sets LIB_NAME to what must be linked, and
# otherwise adds a line to `missing`.

# A compiler that brings a C library of its own, as conda's does, cannot use the host's headers.
if(NOT /usr/include IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CMAKE_IGNORE_PREFIX_PATH / /usr)
endif()

find_package(PkgConfig QUIET)
set(missing "")
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing "pkg-config, without which most of the libraries below cannot be found")
endif()

function(note_missing title least found)
  if(found)
    set(title "${title} ${least} or later (found ${found})")
  elseif(least)
    set(title "${title} ${least} or later")
  endif()
  set(missing ${missing} "${title}" PARENT_SCOPE)
endfunction()

# find_module(NAME TITLE LEAST MODULE...): by pkg-config files.
function(find_module name title least)
  list(TRANSFORM ARGN APPEND ">=${least}" OUTPUT_VARIABLE modules)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${modules})
  endif()
  if(NOT ${name}_FOUND)
    execute_process(COMMAND "${PKG_CONFIG_EXECUTABLE}" --modversion ${ARGV3} OUTPUT_VARIABLE found
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    note_missing("${title}" ${least} "${found}")
    set(missing ${missing} PARENT_SCOPE)
    return()
  endif()
  # By their bare names, a program linked with -static gets the archives, and the tests the others.
  if(PMU_STATIC)
    set_property(TARGET PkgConfig::${name} PROPERTY INTERFACE_LINK_LIBRARIES ${${name}_STATIC_LDFLAGS})
  endif()
  set(LIB_${name} PkgConfig::${name} PARENT_SCOPE)
endfunction()

# find_config(NAME TITLE LEAST TARGET): by a CMake package.
function(find_config name title least target)
  find_package(${name} ${least} CONFIG QUIET)
  if(${name}_FOUND)
    set(LIB_${name} ${target} PARENT_SCOPE)
  else()
    note_missing("${title}" ${least} "")
    set(missing ${missing} PARENT_SCOPE)
  endif()
endfunction()

# stop_if_missing([ADVICE])
function(stop_if_missing)
  if(missing)
    list(JOIN missing "\n  " lines)
    message(FATAL_ERROR "These are missing:\n  ${lines}\n" ${ARGN})
  endif()
endfunction()
