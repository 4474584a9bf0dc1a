# The examples see only the public headers, and all but one link nothing of samebits.
add_custom_target(samebits_examples)

function(add_example name)
    add_executable(${name} ${name}.c)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_include_directories(${name} SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
    target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS} ${ARGN})
    add_dependencies(samebits_examples ${name})
endfunction()

add_example(dlopen)
add_example(row_sums samebits)
add_example(slicings samebits)

add_library(example_plugin MODULE plugin.c)
set_target_properties(example_plugin PROPERTIES PREFIX "" OUTPUT_NAME plugin)
target_include_directories(example_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(example_plugin SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
add_dependencies(samebits_examples example_plugin)

if(SAMEBITS_HAS_CUDA)
    find_package(CUDAToolkit REQUIRED)
    add_example(dlopen_cuda CUDA::cudart_static)
endif()
