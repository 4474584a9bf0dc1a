# The libFuzzer programs. tools/tasks/fuzz.sh configures a clang build with sanitizers for them, and
# sets SAMEBITS_FUZZ_BASE to an ordinary build, which supplies whatever is not instrumented. Other
# builds only tell clang-tidy how to read them.
set(programs ${CMAKE_CURRENT_LIST_DIR}/programs)
add_library(fuzz_harness OBJECT EXCLUDE_FROM_ALL ${programs}/harness.c)
target_link_libraries(fuzz_harness PUBLIC samebits_internal)
target_compile_definitions(fuzz_harness PUBLIC _GNU_SOURCE)

set(npy_sources array box buffer dtype element encoding gpu npy_file npy_format progress report)
list(TRANSFORM npy_sources REPLACE ".+" "${PROJECT_SOURCE_DIR}/tools/samebits/\\0.c")
foreach(name npy state packed)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${programs}/${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_harness)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
target_sources(fuzz_packed PRIVATE ${programs}/draw.c ${programs}/tally.c)
if(NOT SAMEBITS_FUZZ_BASE)
  return()
endif()

# Its comparisons would only slow the fuzzer down.
target_compile_options(fuzz_harness PRIVATE -fno-sanitize=all)

target_sources(fuzz_npy PRIVATE ${npy_sources})
target_link_libraries(fuzz_npy PRIVATE ${SAMEBITS_FUZZ_BASE}/libsamebits.so)

# The linker takes from the archive only what the objects before it lack.
set(instrumented ${SAMEBITS_VARIANT_OBJECTS})
list(FILTER instrumented INCLUDE REGEX "samebits_(build|cpu_scalar)")
foreach(name state packed)
  target_sources(fuzz_${name} PRIVATE $<TARGET_OBJECTS:samebits_objects>)
  if(SAMEBITS_FUZZ_FOLDS)
    target_sources(fuzz_${name} PRIVATE ${instrumented})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${SAMEBITS_FUZZ_BASE}/libsamebits_static.a)
endforeach()
