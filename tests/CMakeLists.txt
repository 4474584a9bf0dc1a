include(suites/suites.cmake)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

# Every C file under tests/ goes into one Criterion program, except those in mutants/ and in folders
# named programs/, which are built on their own.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER test_sources EXCLUDE REGEX "^mutants/|(^|/)programs/")
if(NOT SAMEBITS_HAS_CUDA)
  list(FILTER test_sources EXCLUDE REGEX "^backends/cuda/")
endif()

find_library(CRITERION_LIBRARY criterion REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/examples)

add_library(samebits_test_libraries INTERFACE)
target_link_libraries(samebits_test_libraries INTERFACE
    samebits_internal ${CRITERION_LIBRARY} ${MPFR_LIBRARY} ${GMP_LIBRARY})
# support/shortage.c stands between the library and these.
foreach(function malloc calloc aligned_alloc newlocale pthread_create)
  target_link_options(samebits_test_libraries INTERFACE LINKER:--wrap=${function})
endforeach()

add_executable(samebits_tests ${test_sources})
set_target_properties(samebits_tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(samebits_tests PRIVATE samebits_static samebits_test_libraries)
target_compile_definitions(samebits_tests PRIVATE
    _GNU_SOURCE
    SAMEBITS_TOOL_PATH="$<TARGET_FILE:samebits_tool>"
    SAMEBITS_LIBRARY_PATH="$<TARGET_FILE:samebits>"
    SAMEBITS_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    SAMEBITS_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(samebits_tests samebits samebits_tool samebits_examples portable_states)

# The oracle and the makers of data do none of the library's work, and would take most of the time of
# a sanitized run. The memory that they allocate is guarded all the same.
if(SAMEBITS_SANITIZE)
  set(without_library ${test_sources})
  list(FILTER without_library INCLUDE REGEX
       "^support/(oracle.*|rational|element|hard_.*|reduction|samples|tensor)\\.c$")
  set_source_files_properties(${without_library} PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O2")
endif()

# A locale whose decimal mark is a comma. Without it, one test is skipped.
if(NOT EXISTS ${CMAKE_CURRENT_BINARY_DIR}/locales/de_DE/LC_NUMERIC)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/locales)
  execute_process(COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/locales/de_DE
      OUTPUT_QUIET ERROR_QUIET)
endif()

include(mutants/mutants.cmake)
include(functions/functions.cmake)
include(fuzz/fuzz.cmake)
include(runtime/plugins.cmake)
if(SAMEBITS_HAS_CUDA)
  include(backends/cuda/cuda.cmake)
endif()
include(instrumented.cmake)
