# Libraries that tests preload into the tool, to show that it notices what it should.
foreach(mutant broken_kernel broken_levels broken_normalisation broken_product broken_slicing
    changed_row fake_gpu scarce_disk scarce_memory)
  add_library(${mutant} SHARED ${CMAKE_CURRENT_LIST_DIR}/${mutant}.c)
  set_target_properties(${mutant} PROPERTIES
      C_VISIBILITY_PRESET default
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mutants)
  target_compile_definitions(${mutant} PRIVATE _GNU_SOURCE)
  target_link_libraries(${mutant} PRIVATE samebits m ${CMAKE_DL_LIBS})
  add_dependencies(samebits_tests ${mutant})
endforeach()

# With the driver's soname, it is what dlopen finds once it is preloaded.
set_target_properties(fake_gpu PROPERTIES NO_SONAME ON)
target_link_options(fake_gpu PRIVATE LINKER:-soname,libcuda.so.1)

# A sanitizer allocates before it is ready to check anything.
target_compile_options(scarce_memory PRIVATE -fno-sanitize=all)

target_compile_definitions(samebits_tests PRIVATE
    SAMEBITS_MUTANTS_DIR="${CMAKE_CURRENT_BINARY_DIR}/mutants")
