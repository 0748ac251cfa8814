cmake_minimum_required(VERSION 3.22)
project(tercet VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "MD6 hashing, LDPC simulation and Mersenne trial factoring on CPUs and GPUs")

set(TERCET_ENGINES "" CACHE STRING "The engines to build, from md6;ldpc;mersenne (empty: all)")
option(TERCET_CUDA "Embed CUDA machine code, if nvcc is found" ON)
set(TERCET_CUDA_ARCHITECTURES "75;80;86;90;100;120" CACHE STRING "Compute capabilities; the first also gives the PTX")
set(TERCET_SANITIZERS "" CACHE STRING "For -fsanitize=, such as address,undefined")
option(TERCET_TESTS "Build the tests" OFF)
option(TERCET_FUZZERS "Build the libFuzzer targets (needs clang)" OFF)
option(TERCET_PYTHON "Build the Python module (needs nanobind)" OFF)
option(TERCET_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(NOT TERCET_ENGINES)
  set(TERCET_ENGINES md6 ldpc mersenne)
endif()

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Embed.cmake)
include(cmake/Components.cmake)

add_library(tercet_static STATIC)
target_link_libraries(tercet_static PUBLIC tercet_settings)
foreach(component runtime ${TERCET_ENGINES})
  tercet_add_component(${component})
endforeach()
set_source_files_properties(src/runtime/version.cpp PROPERTIES COMPILE_DEFINITIONS TERCET_VERSION="${PROJECT_VERSION}"
                            SKIP_UNITY_BUILD_INCLUSION ON)
tercet_add_command()

if(TERCET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
