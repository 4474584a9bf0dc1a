cmake_minimum_required(VERSION 3.21)
file(STRINGS include/samebits/samebits.h version REGEX "define SAMEBITS_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(samebits VERSION ${version} LANGUAGES C
        DESCRIPTION "Reductions, functions and matrix products with the same bits on every device")

option(SAMEBITS_CUDA "Build the CUDA back end, if the toolkit is found" ON)
option(SAMEBITS_INSTALL "Install the library, headers and tool" ${PROJECT_IS_TOP_LEVEL})
option(SAMEBITS_PYTHON "Build the Python package" OFF)
option(SAMEBITS_QUICK_BUILD "Optimise only the kernels that this machine can run" OFF)
option(SAMEBITS_TESTS "Build the tests" OFF)
option(SAMEBITS_WERROR "Treat warnings and register spills as errors" OFF)
set(SAMEBITS_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined")
set(SAMEBITS_CUDA_ARCHITECTURES native CACHE STRING
    "GPUs to compile for: native for this machine's, all, or a list such as 75;80;90")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${SAMEBITS_WERROR}>:-Werror>)
# For code whose speed does not matter. A kernel's INLINE functions are then compiled once, and not
# again at each call, which takes less than half the time.
set(SAMEBITS_NO_FORCED_INLINING -Dalways_inline=unused)
if(SAMEBITS_SANITIZE)
  add_compile_options(-fsanitize=${SAMEBITS_SANITIZE} -fno-sanitize-recover=all -g1 -O1
                      ${SAMEBITS_NO_FORCED_INLINING})
  add_link_options(-fsanitize=${SAMEBITS_SANITIZE})
endif()

find_package(Threads REQUIRED)
include(cmake/dlpack.cmake)
include(cmake/quick_build.cmake)
include(cmake/cuda.cmake)

# What all of the library's sources are compiled with.
add_library(samebits_internal INTERFACE)
target_include_directories(samebits_internal INTERFACE ${PROJECT_SOURCE_DIR} include)
target_include_directories(samebits_internal SYSTEM INTERFACE ${DLPACK_INCLUDE_DIR})
target_link_libraries(samebits_internal INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/*.c ops/*.c)
list(FILTER sources EXCLUDE REGEX "/ops/reduction/build\\.c$") # compiled for each fold, below
add_library(samebits_objects OBJECT ${sources} library/load.c)
target_link_libraries(samebits_objects PRIVATE samebits_internal)
target_compile_definitions(samebits_objects PRIVATE _GNU_SOURCE)
# A large frame on too small a stack must fault, and not step over the guard page.
target_compile_options(samebits_objects PRIVATE -fstack-clash-protection)

include(cmake/folds.cmake)
foreach(build IN LISTS SAMEBITS_FOLDS)
  samebits_compile_fold(build_${build} ops/reduction/build.c ${build})
endforeach()
include(backends/cpu/cpu.cmake)
include(backends/cuda/cuda.cmake)

set(objects $<TARGET_OBJECTS:samebits_objects> ${SAMEBITS_VARIANT_OBJECTS})
add_library(samebits SHARED ${objects})
add_library(samebits::samebits ALIAS samebits)
target_include_directories(samebits PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(samebits SYSTEM PUBLIC $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>)
target_link_libraries(samebits PRIVATE samebits_internal)
# The ABI only grows, so the SONAME stays. A wheel holds no symlinks, so there it is libsamebits.so.
if(NOT SKBUILD)
  set_target_properties(samebits PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endif()

add_subdirectory(tools)
# With -ffast-math from CFLAGS or a parent project, isnan is always false, and linking adds code
# that makes the whole process flush subnormals.
foreach(target samebits_objects samebits samebits_tool)
  target_compile_options(${target} PRIVATE -fno-fast-math)
  target_link_options(${target} PRIVATE -fno-fast-math)
endforeach()
if(SAMEBITS_INSTALL)
  include(cmake/install.cmake)
endif()
if(SAMEBITS_PYTHON)
  add_subdirectory(bindings/python)
endif()
foreach(host tvm_ffi xla onnxruntime)
  include(bindings/${host}/adapter.cmake)
endforeach()

if(SAMEBITS_TESTS)
  # For tests of the internals. Nothing refers to the constructor, so link the whole archive.
  add_library(samebits_archive STATIC ${objects})
  set_target_properties(samebits_archive PROPERTIES OUTPUT_NAME samebits_static)
  add_library(samebits_static INTERFACE)
  target_link_libraries(samebits_static INTERFACE
    -Wl,--whole-archive samebits_archive -Wl,--no-whole-archive samebits_internal)
  add_subdirectory(tests)
endif()
