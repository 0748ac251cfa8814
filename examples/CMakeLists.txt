# A project of its own, which uses an installed Tercet:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.22)
project(tercet_examples CXX)

if(NOT TARGET tercet::tercet)
  find_package(tercet REQUIRED)
endif()

add_executable(three_jobs three_jobs.cpp)
target_link_libraries(three_jobs PRIVATE tercet::tercet)
