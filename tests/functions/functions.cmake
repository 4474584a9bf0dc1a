# It finds its references by name, so both libraries must be linked though nothing calls them.
add_executable(every_input ${CMAKE_CURRENT_LIST_DIR}/programs/every_input.c)
target_compile_definitions(every_input PRIVATE _GNU_SOURCE)
target_link_options(every_input PRIVATE LINKER:--no-as-needed)
target_link_libraries(every_input PRIVATE samebits ${MPFR_LIBRARY} ${CMAKE_DL_LIBS} m)

add_dependencies(samebits_tests every_input)
target_compile_definitions(samebits_tests PRIVATE
    SAMEBITS_EVERY_INPUT_PATH="$<TARGET_FILE:every_input>")
