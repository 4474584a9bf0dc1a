# Test programs around instrumented copies of the library's sources, for tools/dev test-threads and
# coverage. What is not copied, such as the vector loops and the GPU's kernels, is this build's own.

# Compiles SOURCES with OPTIONS, as well as the definitions and options of `model`.
function(add_copy name model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;OPTIONS")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${name} PRIVATE samebits_internal)
  target_compile_definitions(${name} PRIVATE $<TARGET_PROPERTY:${model},COMPILE_DEFINITIONS>)
  get_target_property(options ${model} COMPILE_OPTIONS)
  target_compile_options(${name} PRIVATE ${options} ${arg_OPTIONS})
endfunction()

# The library, with the object libraries that match INSTRUMENTED compiled again, and TESTS.
function(add_instrumented_tests suffix)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "INSTRUMENTED" "OPTIONS;TESTS")
  set(program samebits_tests_${suffix})
  add_executable(${program} EXCLUDE_FROM_ALL ${arg_TESTS})
  foreach(objects $<TARGET_OBJECTS:samebits_objects> ${SAMEBITS_VARIANT_OBJECTS})
    string(REGEX REPLACE "^.*:(.*)>$" "\\1" original ${objects})
    if(original MATCHES "^samebits_(${arg_INSTRUMENTED})$")
      get_target_property(sources ${original} SOURCES)
      list(FILTER sources EXCLUDE REGEX "\\.fatbin\\.c$")
      list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/ REGEX "^[^/]")
      add_copy(${original}_${suffix} ${original} SOURCES ${sources} OPTIONS ${arg_OPTIONS})
      set(objects $<TARGET_OBJECTS:${original}_${suffix}>)
    endif()
    target_sources(${program} PRIVATE ${objects})
  endforeach()
  target_sources(${program} PRIVATE
      "$<FILTER:$<TARGET_OBJECTS:samebits_objects>,INCLUDE,fatbin.c.o$>")
  target_link_libraries(${program} PRIVATE samebits_test_libraries)
  target_link_options(${program} PRIVATE ${arg_OPTIONS})
  add_dependencies(${program} samebits_tests)
endfunction()

set(with_threads ${test_sources})
list(FILTER with_threads INCLUDE REGEX
     "^support/|/(threads_test|remembered_test|plugin_test|driver_test|gpu_call)")
list(TRANSFORM with_threads REPLACE "^support/report.c$" support/programs/plain_runner.c)
set(thread_options -fsanitize=thread -O1 -g1)
add_copy(tests_with_threads samebits_tests SOURCES ${with_threads} OPTIONS ${thread_options})
target_include_directories(tests_with_threads PRIVATE support/programs)
# Only messages use some, and this copy drops those. samebits_tests keeps both warnings.
target_compile_options(tests_with_threads PRIVATE -Wno-unused-parameter -Wno-unused-variable)
add_instrumented_tests(tsan INSTRUMENTED objects OPTIONS ${thread_options}
    TESTS $<TARGET_OBJECTS:tests_with_threads>)

# The scalar loops and the builds hold every line of ops/ that the CPU has.
add_instrumented_tests(coverage INSTRUMENTED "objects|build_.*|cpu_scalar.*"
    OPTIONS --coverage -fprofile-update=atomic -O0 TESTS $<TARGET_OBJECTS:samebits_tests>)
