if(NOT SAMEBITS_HAS_CUDA)
  target_sources(samebits_objects PRIVATE backends/cuda/absent.c)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS backends/cuda/*.c)
list(FILTER sources EXCLUDE REGEX "/absent\\.c$")
target_sources(samebits_objects PRIVATE ${sources})
target_include_directories(samebits_internal SYSTEM INTERFACE ${SAMEBITS_CUDA_INCLUDE_DIR})

foreach(build IN LISTS SAMEBITS_FOLDS)
  samebits_embed_cuda(TARGET samebits_objects NAME ${build} DEFINITIONS ${SAMEBITS_FOLD_${build}}
                      SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/reduction/kernels.cu)
endforeach()
foreach(build IN LISTS SAMEBITS_SLICED_FOLDS)
  samebits_embed_cuda(TARGET samebits_objects NAME slicing_${build}
                      DEFINITIONS ${SAMEBITS_FOLD_${build}}
                      SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/slicing/kernels.cu)
endforeach()
samebits_embed_cuda(TARGET samebits_objects NAME sort
                    SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/slicing/sort.cu)
samebits_embed_cuda(TARGET samebits_objects NAME accumulation
                    SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/accumulation/kernel.cu)
foreach(bytes 1 2 4 8)
  samebits_embed_cuda(TARGET samebits_objects NAME elementwise_${bytes}
                      DEFINITIONS FOLD_LANE_BYTES=${bytes}
                      SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/elementwise/kernel.cu)
endforeach()
foreach(function IN LISTS SAMEBITS_FUNCTIONS)
  samebits_embed_cuda(TARGET samebits_objects NAME function_${function}
                      DEFINITIONS "FUNCTION_HEADER=\"ops/function/bodies/${function}.h\""
                      SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/function/kernel.cu)
endforeach()
file(GLOB product_kernels CONFIGURE_DEPENDS backends/cuda/product/*.cu)
foreach(source IN LISTS product_kernels)
  cmake_path(GET source STEM name)
  samebits_embed_cuda(TARGET samebits_objects NAME product_${name} SOURCE ${source}
                      ALL_OF_HOPPER)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ops/normalisation/rows.def)
file(STRINGS ops/normalisation/rows.def rows REGEX "^OP\\(")
list(TRANSFORM rows REPLACE "^OP\\(([a-z_]+),.*" "\\1")
foreach(op IN LISTS rows)
  samebits_embed_cuda(TARGET samebits_objects NAME normalisation_${op} DEFINITIONS NORM_OP=NORM_${op}
                      SOURCE ${PROJECT_SOURCE_DIR}/backends/cuda/normalisation/kernel.cu)
endforeach()

list(TRANSFORM SAMEBITS_MACHINE_CODE APPEND , OUTPUT_VARIABLE machine_code)
list(JOIN machine_code "" machine_code)
target_compile_definitions(samebits_objects PRIVATE
  MACHINE_CODE_ARCHITECTURES=${machine_code} PTX_ARCHITECTURE=${SAMEBITS_PTX}
  KERNELS_ARE_OPTIMISED=$<NOT:$<BOOL:${SAMEBITS_QUICK_CUDA}>>)
