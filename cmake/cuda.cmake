# Kernels are compiled to compressed fatbins and embedded, so nothing links the CUDA runtime.

set(SAMEBITS_HAS_CUDA OFF)
if(SAMEBITS_CUDA)
  find_program(SAMEBITS_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
               PATH_SUFFIXES bin)
  if(SAMEBITS_NVCC)
    set(SAMEBITS_HAS_CUDA ON)
    file(REAL_PATH ${SAMEBITS_NVCC} nvcc)
    cmake_path(GET nvcc PARENT_PATH nvcc_folder)
    find_path(SAMEBITS_CUDA_INCLUDE_DIR cuda.h HINTS ${nvcc_folder}/../include REQUIRED)
    include(${CMAKE_CURRENT_LIST_DIR}/architectures.cmake)
    message(STATUS "samebits: machine code for [${SAMEBITS_MACHINE_CODE}], PTX for ${SAMEBITS_PTX}")
  endif()
endif()
if(NOT SAMEBITS_HAS_CUDA)
  message(STATUS "samebits: CPU-only build (SAMEBITS_CUDA is off, or nvcc was not found)")
endif()

# Gives TARGET the array samebits_fatbin_NAME.
function(samebits_embed_cuda)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "TARGET;NAME;SOURCE" "DEFINITIONS")
  set(options "")
  foreach(architecture IN LISTS SAMEBITS_MACHINE_CODE)
    list(APPEND options -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  list(APPEND options -gencode=arch=compute_${SAMEBITS_PTX},code=compute_${SAMEBITS_PTX})
  if(SAMEBITS_WERROR)
    list(APPEND options -Werror=all-warnings -Xptxas=--warn-on-spills)
  endif()
  list(TRANSFORM arg_DEFINITIONS PREPEND -D)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/fatbins/${arg_NAME}.fatbin)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fatbins)
  add_custom_command(OUTPUT ${fatbin} DEPENDS ${arg_SOURCE} DEPFILE ${fatbin}.d VERBATIM
    COMMAND ${SAMEBITS_NVCC} -fatbin -std=c++17 -O3 --fmad=false -Xfatbin=-compress-all ${options}
            -I${PROJECT_SOURCE_DIR} ${arg_DEFINITIONS} -MD -MF ${fatbin}.d -o ${fatbin}
            ${arg_SOURCE})
  set(name ${arg_NAME})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/fatbin.c.in ${fatbin}.c @ONLY)
  set_source_files_properties(${fatbin}.c PROPERTIES OBJECT_DEPENDS ${fatbin})
  target_sources(${arg_TARGET} PRIVATE ${fatbin}.c)
endfunction()
