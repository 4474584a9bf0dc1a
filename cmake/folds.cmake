# Sources that are compiled many times: once for each fold or function, instruction set, or both.

# SAMEBITS_FOLDS: the lines of folds.def, each as FILE_BYTES_PAIR. SAMEBITS_FOLD_<that>: the
# definitions that it is compiled with.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ops/reduction/folds.def)
file(STRINGS ops/reduction/folds.def lines REGEX "^FOLD\\(")
set(SAMEBITS_FOLDS "")
set(SAMEBITS_SLICED_FOLDS "")
set(inputs_of_reduction 1)
set(inputs_of_binary_reduction 2)
foreach(line IN LISTS lines)
  string(REGEX MATCH "^FOLD\\(([a-z_]+), ([a-z_]+), (.), (.), (.), (.)," _ "${line}")
  set(build ${CMAKE_MATCH_2}_${CMAKE_MATCH_3}_${CMAKE_MATCH_4})
  list(APPEND SAMEBITS_FOLDS ${build})
  set(SAMEBITS_FOLD_${build} "FOLD_HEADER=\"ops/${CMAKE_MATCH_1}/folds/${CMAKE_MATCH_2}.h\""
      FOLD_INPUTS=${inputs_of_${CMAKE_MATCH_1}} FOLD_LANE_BYTES=${CMAKE_MATCH_3}
      FOLD_PAIR=${CMAKE_MATCH_4} FOLD_IS_HEAVY=${CMAKE_MATCH_5} FOLD_IS_SLICED=${CMAKE_MATCH_6})
  if(CMAKE_MATCH_6)
    list(APPEND SAMEBITS_SLICED_FOLDS ${build})
  endif()
endforeach()

# SAMEBITS_FUNCTIONS: the names of the headers in ops/function/bodies.
file(GLOB SAMEBITS_FUNCTIONS CONFIGURE_DEPENDS ops/function/bodies/*.h)
list(TRANSFORM SAMEBITS_FUNCTIONS REPLACE "^.*/(.+)\\.h$" "\\1")

# Results depend on the floating-point options, so they hold in every build type. A fold's functions
# have fixed signatures, and most folds need only some of the parameters.
string(COMPARE NOTEQUAL "${SAMEBITS_SANITIZE}" "" sanitizing)
set(SAMEBITS_VARIANT_OPTIONS $<IF:$<BOOL:${sanitizing}>,-O1,-O3>
    -fno-fast-math -ffp-contract=off -frounding-math -fno-math-errno -fno-strict-aliasing
    -Wno-unused-parameter)
# Kernels join comparisons with & and |, which also work on vectors.
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND SAMEBITS_VARIANT_OPTIONS -Wno-bitwise-instead-of-logical)
endif()

# Adds the object to SAMEBITS_VARIANT_OBJECTS. Further arguments are compiler options.
macro(samebits_compile_variant name source)
  add_library(samebits_${name} OBJECT ${source})
  target_link_libraries(samebits_${name} PRIVATE samebits_internal)
  target_compile_options(samebits_${name} PRIVATE ${SAMEBITS_VARIANT_OPTIONS} ${ARGN})
  list(APPEND SAMEBITS_VARIANT_OBJECTS $<TARGET_OBJECTS:samebits_${name}>)
endmacro()

macro(samebits_compile_fold symbol source build)
  samebits_compile_variant(${symbol} ${source} ${ARGN})
  target_compile_definitions(samebits_${symbol} PRIVATE ${SAMEBITS_FOLD_${build}} FOLD_SYMBOL=${symbol})
endmacro()
