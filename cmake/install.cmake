# What `cmake --install` installs. The files find each other by relative paths, so a prefix can move.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(STRINGS ${SAMEBITS_UNOPTIMISED_LIST} unoptimised)
if(unoptimised)
  install(CODE [[message("samebits: kernels that this machine cannot run are not optimised. To \
install for other machines, build with SAMEBITS_QUICK_BUILD=OFF.")]])
endif()

# Distributions have too old a DLPack, so ours goes where it cannot replace theirs.
set(third_party ${CMAKE_INSTALL_INCLUDEDIR}/samebits/third_party)
install(DIRECTORY include/samebits TYPE INCLUDE)
install(FILES ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION ${third_party}/dlpack)
install(FILES LICENSE TYPE DOC)
install(TARGETS samebits EXPORT samebits
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${third_party})

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
if(PROJECT_IS_TOP_LEVEL)
  # Otherwise CMake pads the built tool's RUNPATH with an empty entry, which is the working folder.
  set_property(TARGET samebits_tool APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  set_property(TARGET samebits_tool PROPERTY BUILD_WITH_INSTALL_RPATH ON)
endif()
set_property(TARGET samebits_tool APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS samebits_tool)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/samebits)
install(EXPORT samebits NAMESPACE samebits:: FILE samebitsConfig.cmake DESTINATION ${package})
write_basic_package_version_file(samebitsConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/samebitsConfigVersion.cmake DESTINATION ${package})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/samebits.pc.in samebits.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/samebits.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(CMAKE_CROSSCOMPILING)
  message(STATUS "samebits: leaving out the man page, which is made by running the tool")
else()
  install(CODE "include(\"${CMAKE_CURRENT_LIST_DIR}/man_page.cmake\")
    samebits_write_man_page(\"$<TARGET_FILE:samebits_tool>\" \"${PROJECT_BINARY_DIR}/samebits.1\")")
  install(FILES ${PROJECT_BINARY_DIR}/samebits.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
