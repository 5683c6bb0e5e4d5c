# Compiles each BPF program into generated/NAME_object.inc, and sets BPF_BACKEND to the folders of
# exporter/bpf/ that suit what is installed. One object serves x86-64 and arm64.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${OBJECT} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(WRITE ${OUTPUT} "${bytes}\n")
  return()
endif()

find_program(BPF_CLANG clang)
find_module(bpf "libbpf" 1.1 libbpf)
if(NOT (BPF_CLANG AND LIB_bpf))
  if(PMU_STATIC)
    message(FATAL_ERROR "PMU_STATIC needs clang and libbpf. Run deploy/sources.sh")
  endif()
  message(WARNING "Without clang and libbpf 1.1 or later, the daemon counts cgroups only by events, and no processes "
                  "or culprits. To have them, install both and configure again.")
  set(BPF_BACKEND absent)
  return()
endif()

set(BPF_BACKEND loading charging interruptions)
find_path(BPF_HEADERS bpf/bpf_helpers.h HINTS ${bpf_INCLUDEDIR} REQUIRED)
file(GLOB bpf_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/exporter/bpf/kernel/*)
# libbpf needs the BTF that -g adds.
foreach(name charge interruptions)
  add_custom_command(
    OUTPUT generated/${name}_object.inc
    COMMAND ${BPF_CLANG} -target bpf -O2 -g -Wall -Wextra -Werror -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
            -I${PROJECT_SOURCE_DIR} -idirafter ${BPF_HEADERS} -idirafter ${BPF_HEADERS}/${CMAKE_LIBRARY_ARCHITECTURE}
            -c ${PROJECT_SOURCE_DIR}/exporter/bpf/kernel/${name}.bpf.c -o ${name}.bpf.o
    COMMAND ${CMAKE_COMMAND} -DOBJECT=${name}.bpf.o -DOUTPUT=generated/${name}_object.inc -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${bpf_sources}
    COMMENT "Compiling ${name}.bpf.c")
endforeach()
add_custom_target(bpf_object DEPENDS generated/charge_object.inc generated/interruptions_object.inc)
