if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(isas scalar neon)
else()
  set(isas scalar avx2 avx512)
endif()
set(neon_options -DCPU_VECTORS=1)
set(scalar_options -DCPU_VECTORS=0)
set(avx2_options -DCPU_VECTORS=1 -mavx2 -mfma -mf16c -mbmi2)
set(avx512_options ${avx2_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl)

foreach(isa IN LISTS isas)
  list(LENGTH SAMEBITS_VARIANT_OBJECTS first_of_isa)
  samebits_compile_variant(cpu_${isa} backends/cpu/isa.c -DISA_SYMBOL=cpu_${isa} ${${isa}_options})
  foreach(bytes 1 2 4 8)
    samebits_compile_variant(cpu_${isa}_elementwise_${bytes} backends/cpu/elementwise/loop.c
      -DMAP_SYMBOL=cpu_${isa}_elementwise_${bytes} -DFOLD_LANE_BYTES=${bytes} ${${isa}_options})
  endforeach()
  foreach(function IN LISTS SAMEBITS_FUNCTIONS)
    set(symbol cpu_${isa}_function_${function})
    samebits_compile_variant(${symbol} backends/cpu/function/loop.c ${${isa}_options})
    target_compile_definitions(samebits_${symbol} PRIVATE MAP_SYMBOL=${symbol}
      "FUNCTION_HEADER=\"ops/function/bodies/${function}.h\"")
  endforeach()
  samebits_compile_variant(cpu_${isa}_copy backends/cpu/copy/loops.c
    -DCOPY_IN_SYMBOL=cpu_${isa}_copy_into_rows -DCOPY_OUT_SYMBOL=cpu_${isa}_copy_out
    ${${isa}_options})
  if(NOT isa STREQUAL scalar)
    samebits_compile_variant(cpu_${isa}_sieve backends/cpu/reduction/sieve/loops.c
      -DSIEVE_SYMBOL=cpu_${isa}_sieve ${${isa}_options})
  endif()
  samebits_compile_variant(cpu_${isa}_accumulation backends/cpu/accumulation/loop.c
    -DACCUMULATION_SYMBOL=cpu_${isa}_accumulation ${${isa}_options})
  samebits_compile_variant(cpu_${isa}_product backends/cpu/product/loops.c
    -DPRODUCT_SYMBOL=cpu_${isa}_product ${${isa}_options})
  samebits_compile_variant(cpu_${isa}_normalisation backends/cpu/normalisation/loops.c
    -DNORM_SYMBOL=cpu_${isa}_normalisation ${${isa}_options})
  foreach(build IN LISTS SAMEBITS_FOLDS)
    samebits_compile_fold(cpu_${isa}_${build} backends/cpu/reduction/loops.c ${build} ${${isa}_options})
  endforeach()
  foreach(build IN LISTS SAMEBITS_SLICED_FOLDS)
    samebits_compile_fold(cpu_${isa}_groups_${build} backends/cpu/slicing/loops.c ${build}
                          ${${isa}_options})
  endforeach()
  if(SAMEBITS_QUICK_BUILD AND isa MATCHES "^avx")
    list(SUBLIST SAMEBITS_VARIANT_OBJECTS ${first_of_isa} -1 targets)
    list(TRANSFORM targets REPLACE "^.*:(.*)>$" "\\1")
    samebits_compile_x86_quickly(${isa} OPTIONS ${${isa}_options} TARGETS ${targets})
  endif()
endforeach()

# All but the sources above are compiled once.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS backends/cpu/*.c)
list(FILTER sources EXCLUDE REGEX "/(isa|loops?)\\.c$")
target_sources(samebits_objects PRIVATE ${sources})
