file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS samebits/*.c)
add_executable(samebits_tool ${tool_sources})
set_target_properties(samebits_tool PROPERTIES
    OUTPUT_NAME samebits
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(samebits_tool PRIVATE _GNU_SOURCE)
# `check` does the steps of a normalisation one by one, so no multiply and add may be fused.
set_source_files_properties(samebits/check/normalisation/kind.c samebits/check/normalisation/steps.c
    samebits/check/normalisation/data.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
target_link_libraries(samebits_tool PRIVATE samebits m)

include(samebits/gpu.cmake)
include(samebits/query/reference.cmake)
