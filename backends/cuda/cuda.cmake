if(NOT SAMEBITS_HAS_CUDA)
  target_sources(samebits_objects PRIVATE backends/cuda/absent.c)
  return()
endif()

foreach(source architectures cuda driver launch resources visit workspace)
  target_sources(samebits_objects PRIVATE backends/cuda/${source}.c)
endforeach()
target_include_directories(samebits_internal SYSTEM INTERFACE ${SAMEBITS_CUDA_INCLUDE_DIR})

foreach(build IN LISTS SAMEBITS_FOLDS)
  samebits_fold_definitions(definitions ${build})
  samebits_embed_cuda(TARGET samebits_objects NAME ${build} DEFINITIONS ${definitions}
                      SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/kernels.cu)
endforeach()
foreach(bytes 1 2 4 8)
  samebits_embed_cuda(TARGET samebits_objects NAME map_${bytes} DEFINITIONS FOLD_LANE_BYTES=${bytes}
                      SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/map.cu)
endforeach()

list(TRANSFORM SAMEBITS_MACHINE_CODE APPEND , OUTPUT_VARIABLE machine_code)
list(JOIN machine_code "" machine_code)
set_source_files_properties(backends/cuda/architectures.c PROPERTIES COMPILE_DEFINITIONS
  "MACHINE_CODE_ARCHITECTURES=${machine_code};PTX_ARCHITECTURE=${SAMEBITS_PTX}")
