# Makes libsamebits.so a TVM FFI module.

file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(samebits_tvm_ffi OBJECT ${sources} ${PROJECT_SOURCE_DIR}/library/tvm_exports.c)
target_include_directories(samebits_tvm_ffi PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_include_directories(samebits_tvm_ffi SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_compile_definitions(samebits_tvm_ffi PRIVATE _GNU_SOURCE)
target_compile_options(samebits_tvm_ffi PRIVATE -fstack-clash-protection)
target_sources(samebits PRIVATE $<TARGET_OBJECTS:samebits_tvm_ffi>)
