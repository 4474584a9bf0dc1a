# For `tools/dev test-neon`: hard_inputs runs on this machine, and relay under the emulator.
add_executable(hard_inputs suites/programs/hard_inputs.c
    support/element.c support/hard_data.c support/hard_products.c support/reduction.c support/tensor.c)
target_link_libraries(hard_inputs PRIVATE samebits_internal)

add_executable(relay suites/programs/relay.c support/setting.c)
target_link_libraries(relay PRIVATE samebits samebits_internal)

# This one runs on both.
add_executable(portable_states suites/programs/portable_states.c support/element.c)
target_link_libraries(portable_states PRIVATE samebits samebits_internal)
