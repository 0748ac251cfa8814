# `cmake --install`, find_package(tercet), and the Debian package.

include(CMakePackageConfigHelpers)

# Shared, so that a program which links it needs none of our dependencies' development files.
add_library(tercet_shared SHARED)
foreach(component runtime ${TERCET_ENGINES})
  if(TARGET tercet_${component})
    target_link_libraries(tercet_shared PRIVATE tercet_${component})
  endif()
endforeach()
target_compile_features(tercet_shared INTERFACE cxx_std_20)
target_include_directories(tercet_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Releases keep the API, not the layout of its structs, so each minor release has its own library name.
set_target_properties(tercet_shared PROPERTIES OUTPUT_NAME tercet EXPORT_NAME tercet VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(tercet::tercet ALIAS tercet_shared)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tercet)
write_basic_package_version_file(tercetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS tercet)
install(TARGETS tercet_shared EXPORT tercet_targets)
install(EXPORT tercet_targets NAMESPACE tercet:: FILE tercetConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/tercetConfigVersion.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/md6sum TYPE BIN)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN "*.md" PATTERN "*.svg")
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES packaging/tercet-mersenne@.service DESTINATION lib/systemd/user)
foreach(name tercet md6sum)
  install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${name})
endforeach()

# The manual pages are made from --help, so they cannot fall behind it.
if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/packaging/write-man-pages\" \"$<TARGET_FILE:tercet>\"
                                \"${PROJECT_BINARY_DIR}/man1\" COMMAND_ERROR_IS_FATAL ANY)")
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tercet authors")
set(CPACK_PACKAGE_DESCRIPTION "A command and a C++ library that run on SIMD cores, CUDA, OpenCL and MPI clusters.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, openmpi-bin, bash-completion")
include(CPack)
