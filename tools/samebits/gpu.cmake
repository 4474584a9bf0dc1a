# What gpu.c and bench need: dlopen for the driver, threads for the plain read on the CPU and, given
# the toolkit, the plain-read kernel.
find_package(Threads REQUIRED)
target_link_libraries(samebits_tool PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(SAMEBITS_HAS_CUDA)
  # As a source of the tool itself, the kernel could only be compiled after the whole library.
  add_library(samebits_plain_read OBJECT)
  samebits_embed_cuda(TARGET samebits_plain_read NAME plain_read
                      SOURCE ${CMAKE_CURRENT_LIST_DIR}/plain_read.cu)
  target_link_libraries(samebits_tool PRIVATE samebits_plain_read)
  target_compile_definitions(samebits_tool PRIVATE SAMEBITS_TOOL_HAS_PLAIN_READ)
endif()
