# One GoogleTest program for each component, from the folder of its name. Tests of the command are in cli/, for pytest.

find_package(GTest REQUIRED)
find_library(TERCET_LIBRARY_rapidcheck rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tercet_test_support STATIC ${sources})
target_include_directories(tercet_test_support PUBLIC .)
target_link_libraries(tercet_test_support PUBLIC tercet_static GTest::gtest GTest::gmock ${TERCET_LIBRARY_rapidcheck})
target_compile_options(tercet_test_support PUBLIC -O0)  # the time is in the compiler, not in the tests' own code
set_source_files_properties(support/data.cpp PROPERTIES COMPILE_DEFINITIONS TERCET_SHARED="${PROJECT_SOURCE_DIR}/../shared"
                            SKIP_UNITY_BUILD_INCLUSION ON)

foreach(component runtime ${TERCET_ENGINES})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${component}/*.cpp)
  if(sources)
    add_executable(${component}_tests ${sources})
    target_link_libraries(${component}_tests PRIVATE tercet_test_support)
    set_target_properties(${component}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${component}/*.cl)
    foreach(kernel ${kernels})
      tercet_embed_kernel(${component}_tests ${kernel} tercet::testing::kernels)
    endforeach()
    add_test(NAME ${component} COMMAND ${component}_tests --gtest_brief=1)
  endif()
endforeach()
