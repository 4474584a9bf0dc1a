# SAMEBITS_QUICK_BUILD, which tools/dev turns on. Kernels that this machine cannot run are still
# built, so that the library has the same parts everywhere, but they are not optimised.

# Their targets, one a line. `tools/dev test-optimised` builds those in a plain build folder.
set(SAMEBITS_UNOPTIMISED_LIST ${PROJECT_BINARY_DIR}/unoptimised.txt)
file(WRITE ${SAMEBITS_UNOPTIMISED_LIST} "")

function(samebits_note_unoptimised target)
  file(APPEND ${SAMEBITS_UNOPTIMISED_LIST} "${target}\n")
endfunction()

# Sets RESULT to whether this processor has each feature that the options name, such as -mavx2.
function(samebits_processor_has result)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -march=native -dM -E -x c /dev/null
                  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  set(${result} ON PARENT_SCOPE)
  list(FILTER ARGN INCLUDE REGEX "^-m")
  foreach(option IN LISTS ARGN)
    string(REGEX REPLACE "^-m(.+)" "__\\1__" macro ${option})
    string(TOUPPER ${macro} macro)
    if(NOT macros MATCHES "#define ${macro} ")
      set(${result} OFF PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# For the TARGETS of an x86 instruction set, which are compiled with OPTIONS.
function(samebits_compile_x86_quickly isa)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;TARGETS")

  # Parsing immintrin.h takes a third of a second, so they share one precompiled copy.
  set(intrinsics samebits_intrinsics_${isa})
  file(CONFIGURE OUTPUT intrinsics.c CONTENT "/* A precompiled header needs a source. */\n")
  add_library(${intrinsics} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/intrinsics.c)
  target_link_libraries(${intrinsics} PRIVATE samebits_internal)
  target_compile_options(${intrinsics} PRIVATE ${SAMEBITS_VARIANT_OPTIONS} ${arg_OPTIONS})
  target_precompile_headers(${intrinsics} PRIVATE <immintrin.h>)
  foreach(target IN LISTS arg_TARGETS)
    target_precompile_headers(${target} REUSE_FROM ${intrinsics})
  endforeach()

  samebits_processor_has(can_run ${arg_OPTIONS})
  if(can_run)
    return()
  endif()
  message(STATUS "samebits: not optimising the ${isa} kernels, which this machine cannot run")
  # At -O0, GCC warns that it ignores `#pragma GCC unroll`, and only -w turns that off.
  foreach(target ${intrinsics} ${arg_TARGETS})
    target_compile_options(${target} PRIVATE -O0 -w -fno-sanitize=all ${SAMEBITS_NO_FORCED_INLINING})
  endforeach()
  foreach(target IN LISTS arg_TARGETS)
    samebits_note_unoptimised(${target})
  endforeach()
endfunction()
