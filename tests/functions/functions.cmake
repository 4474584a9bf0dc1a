# It needs no Criterion. Only the library, MPFR and GMP must go with it to another machine.
file(GLOB every_input_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/programs/*.c)
add_executable(every_input ${every_input_sources} support/true_functions.c
    ${PROJECT_SOURCE_DIR}/tools/samebits/gpu.c)
target_compile_definitions(every_input PRIVATE _GNU_SOURCE)
target_link_libraries(every_input PRIVATE samebits samebits_internal ${MPFR_LIBRARY})

add_dependencies(samebits_tests every_input)
target_compile_definitions(samebits_tests PRIVATE
    SAMEBITS_EVERY_INPUT_PATH="$<TARGET_FILE:every_input>")
