# add_layer(FOLDER [USES FOLDER...] [SUBFOLDERS NAME...] [LINKS LIBRARY...])
#
# Makes the sources below FOLDER a library, named like exporter_plan. The folder may include from those
# that it USES, which must have been added before it, and from all that those may include from.
# With SUBFOLDERS, the other folders within FOLDER are left out.
# All folders share one include root, so the compiler would allow any include. The allowed ones are
# therefore written to layers.txt, which tests/includes.sh holds the sources to.
add_custom_target(layers)
file(GENERATE OUTPUT layers.txt CONTENT "$<TARGET_PROPERTY:layers,LINES>")

function(add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SUBFOLDERS;USES;LINKS")
  string(REPLACE "/" "_" name ${folder})
  if(arg_SUBFOLDERS)
    list(TRANSFORM arg_SUBFOLDERS REPLACE "(.+)" "${folder}/\\1/*.cc")
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc ${arg_SUBFOLDERS})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  endif()
  add_library(${name} ${sources})
  keep_clashes_out_of_unity(${sources})
  target_link_libraries(${name} PUBLIC ${arg_LINKS})
  use_precompiled_header(${name})

  set(allowed ${folder})
  foreach(used IN LISTS arg_USES)
    string(REPLACE "/" "_" library ${used})
    get_target_property(below ${library} ALLOWED_FOLDERS)
    list(APPEND allowed ${below})
    target_link_libraries(${name} PUBLIC ${library})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_target_properties(${name} PROPERTIES ALLOWED_FOLDERS "${allowed}")
  list(JOIN allowed " " line)
  set_property(TARGET layers APPEND_STRING PROPERTY LINES "${line}\n")
endfunction()

function(keep_clashes_out_of_unity)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/cmake/clashing_sources.sh ${ARGN} OUTPUT_VARIABLE clashing
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" clashing "${clashing}")
  set_source_files_properties(${clashing} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Nearly every file includes this header anyway, so having it precompiled hides no missing include.
function(use_precompiled_header name)
  if(PMU_PRECOMPILE AND name STREQUAL pmu_base)
    target_precompile_headers(${name} PRIVATE <absl/status/statusor.h>)
  elseif(PMU_PRECOMPILE)
    target_precompile_headers(${name} REUSE_FROM pmu_base)
  endif()
endfunction()
