# Reads SAMEBITS_CUDA_ARCHITECTURES, and sets SAMEBITS_MACHINE_CODE (a list, oldest first) and
# SAMEBITS_PTX (which GPUs from that one on can compile for themselves). SAMEBITS_QUICK_CUDA says
# that this is a quick build, and that no GPU is there to run its kernels.

execute_process(COMMAND ${SAMEBITS_NVCC} --list-gpu-arch OUTPUT_VARIABLE known)
string(REGEX MATCHALL "[0-9]+" known "${known}")
list(SORT known COMPARE NATURAL ORDER DESCENDING)

# For each GPU of this machine, the newest architecture that nvcc knows and that GPU can run.
function(samebits_native_architectures result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE gpus RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(gpus "")
  endif()
  string(REPLACE . "" gpus "${gpus}")
  string(REGEX MATCHALL "[0-9]+" gpus "${gpus}")
  set(found "")
  foreach(gpu IN LISTS gpus)
    foreach(architecture IN LISTS known)
      if(architecture LESS_EQUAL gpu AND architecture GREATER_EQUAL 75)
        list(APPEND found ${architecture})
        break()
      endif()
    endforeach()
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

set(architectures ${SAMEBITS_CUDA_ARCHITECTURES})
set(SAMEBITS_QUICK_CUDA OFF)
if(architectures STREQUAL native)
  samebits_native_architectures(architectures)
  if(NOT architectures AND SAMEBITS_QUICK_BUILD)
    set(architectures 90-virtual)
    set(SAMEBITS_QUICK_CUDA ON)
  elseif(NOT architectures AND SKBUILD)
    # What pip builds here may move to any GPU. Blackwell compiles the PTX, as machine code for it
    # would make the install half as long again.
    set(architectures 75 80 90)
  elseif(NOT architectures)
    set(architectures 90)
  endif()
elseif(architectures STREQUAL all)
  # Machine code serves every later minor version, so 80 serves 8.6 and 8.9, and 100 serves 10.3.
  set(architectures 75 80 90)
  if(120 IN_LIST known) # From CUDA 12.8 on.
    list(APPEND architectures 100 120)
  endif()
endif()
if(NOT "${architectures}" MATCHES "^([0-9]+;)*[0-9]+(-virtual)?$")
  message(FATAL_ERROR "SAMEBITS_CUDA_ARCHITECTURES is '${SAMEBITS_CUDA_ARCHITECTURES}'; wanted "
    "native, or numbers such as 75;80;90, or all. The last number may be written 90-virtual, for "
    "its PTX alone.")
endif()
list(REMOVE_DUPLICATES architectures)
list(SORT architectures COMPARE NATURAL)
list(GET architectures -1 SAMEBITS_PTX)
string(REPLACE -virtual "" SAMEBITS_PTX ${SAMEBITS_PTX})
if(SAMEBITS_CUDA_ARCHITECTURES STREQUAL all AND SAMEBITS_PTX EQUAL 120)
  # The kernels are the same for 10.0 and 12.0, and the older PTX also serves 11.0.
  set(SAMEBITS_PTX 100)
endif()
set(SAMEBITS_MACHINE_CODE ${architectures})
list(FILTER SAMEBITS_MACHINE_CODE EXCLUDE REGEX virtual)
