# The extension tercet._core. The whole package is also staged in the build folder's python/, for the tests.

option(TERCET_BUNDLED_LICENCES "Add the licences of the libraries that a portable wheel carries (Debian, Ubuntu)" OFF)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tercet)
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE tercet_static)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
nanobind_add_stub(core_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package} DEPENDS _core)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tercet tercet/*.py tercet/py.typed)
foreach(file ${files})
  configure_file(tercet/${file} ${package}/${file} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS _core DESTINATION tercet)
  install(TARGETS tercet DESTINATION tercet/bin)
  install(FILES ${package}/_core.pyi DESTINATION tercet)
  install(FILES ${PROJECT_SOURCE_DIR}/packaging/tercet-mersenne@.service DESTINATION ${SKBUILD_DATA_DIR}/share/systemd/user)
  if(TERCET_BUNDLED_LICENCES)
    foreach(name libtbb-dev libfmt-dev libprimesieve-dev libgmp-dev nettle-dev libhwy-dev libcli11-dev nlohmann-json3-dev)
      install(FILES /usr/share/doc/${name}/copyright DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${name})
    endforeach()
  endif()
endif()
