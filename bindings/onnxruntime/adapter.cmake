# libsamebits_onnxruntime.so, the custom ops that samebits.onnx.rewrite refers to.

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h HINTS ENV CONDA_PREFIX
          PATH_SUFFIXES include/onnxruntime/core/session include/onnxruntime
          DOC "The folder that holds onnxruntime_c_api.h")
set(ort_version 0)
if(EXISTS "${ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h")
  file(STRINGS "${ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h" ort_version
       REGEX "define ORT_API_VERSION")
  string(REGEX MATCH "[0-9]+" ort_version "${ort_version}")
endif()
if(NOT ort_version GREATER_EQUAL 17)
  message(STATUS "samebits: leaving out the ONNX Runtime adapter, for want of onnxruntime_c_api.h, "
    "1.17 or later. Install conda-forge's onnxruntime-cpp, and set ONNXRUNTIME_INCLUDE_DIR to "
    "its include/onnxruntime/core/session.")
  return()
endif()

set(ort_sources broadcasts.c calls.c host.c kernel.c register.c scatter.c step.c windows.c)
list(TRANSFORM ort_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
add_library(samebits_onnxruntime MODULE ${ort_sources})
set_target_properties(samebits_onnxruntime PROPERTIES INSTALL_RPATH $ORIGIN)
target_include_directories(samebits_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(samebits_onnxruntime PRIVATE samebits Threads::Threads m)
# The host closes the library with each session's options, but the one domain serves them all.
target_link_options(samebits_onnxruntime PRIVATE LINKER:-z,nodelete)
if(SAMEBITS_PYTHON)
  add_dependencies(samebits_python samebits_onnxruntime)
  install(TARGETS samebits_onnxruntime LIBRARY DESTINATION samebits COMPONENT python EXCLUDE_FROM_ALL)
endif()
