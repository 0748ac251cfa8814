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

find_file(TERCET_OCLGRIND liboclgrind-rt-icd.so PATHS /usr/lib/oclgrind /usr/local/lib)
set(environment TERCET_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
if(TERCET_SANITIZERS)
  list(APPEND environment OCL_ICD_VENDORS=/nonexistent)  # the sanitizers would report on the OpenCL driver itself
endif()

option(TERCET_WHOLE_DRIVER_TESTS "Run every OpenCL test on Rusticl and as a small card, not only the small ones" OFF)
set(on_pocl_as OCL_ICD_VENDORS=pocl.icd OPENCL_LAYERS=${PROJECT_BINARY_DIR}/drivers/libopencl_layer.so TERCET_TEST_CARD)
add_library(opencl_layer MODULE drivers/opencl_layer.cpp)
add_library(cuda_driver MODULE drivers/cuda_driver.cpp)
set_target_properties(cuda_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
set_target_properties(opencl_layer cuda_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/drivers)

function(tercet_add_test name program filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1 --gtest_filter=${filter}
                                --gtest_output=xml:${PROJECT_BINARY_DIR}/reports/${name}.xml)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${environment};${ARGN}")
endfunction()

# A test for each back end, so that one which the machine lacks shows as skipped, and one for all else.
function(tercet_add_tests component)
  set(backends cuda opencl)
  if(NOT component STREQUAL runtime)
    list(APPEND backends reference cpu_portable)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
      list(APPEND backends cpu_neon)
    else()
      list(APPEND backends cpu_avx2 cpu_avx512)
    endif()
  endif()
  foreach(backend ${backends})
    tercet_add_test(${component}.${backend} ${component}_tests */${backend})
  endforeach()
  list(JOIN backends ":*/" others)
  # These walk whole standards, or gather statistics, through code that other tests reach too, and take many minutes
  # when instrumented or emulated.
  if(TERCET_SANITIZERS)
    string(APPEND others :LinkVectors.*:StandardCodes.EachMatches*:StandardCodes.DvbEncoders*)
  endif()
  if(TERCET_SANITIZERS OR CMAKE_CROSSCOMPILING)
    string(APPEND others :Floor.Clears*:Floor.Intervals*:Floor.NeitherEffort*:Floor.Tempered*)
  endif()
  tercet_add_test(${component}.host ${component}_tests -Auto.*:*/${others})
  if(TERCET_SANITIZERS)
    return()
  endif()

  if(component STREQUAL runtime)
    tercet_add_test(runtime.auto runtime_tests Auto.* ${on_pocl_as}=gpu)
  endif()
  set(share $<IF:$<BOOL:${TERCET_WHOLE_DRIVER_TESTS}>,*,*Small*>/opencl)
  tercet_add_test(${component}.small_card ${component}_tests ${share} ${on_pocl_as}=small POCL_MAX_WORK_GROUP_SIZE=128)
  tercet_add_test(${component}.rusticl ${component}_tests ${share} OCL_ICD_VENDORS=rusticl.icd RUSTICL_ENABLE=llvmpipe)

  # Without Oclgrind this finds no platform, and shows as skipped.
  # Inlining a function that returns a struct leaves llvm.experimental.noalias.scope.decl, which Oclgrind cannot run.
  set(no_inlining $<$<NOT:$<STREQUAL:${component},md6>>:-Dalways_inline=noinline>)
  tercet_add_test(${component}.oclgrind ${component}_tests *Small*/opencl OCL_ICD_VENDORS=${TERCET_OCLGRIND}
                  OCLGRIND_DATA_RACES=1 OCLGRIND_BUILD_OPTIONS=${no_inlining})
  # Oclgrind reports a race, a bad access or a divergent barrier, and carries on.
  set_tests_properties(${component}.oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "\tKernel: ;OCLGRIND FATAL;Oclgrind - ")
endfunction()

add_custom_target(library_tests)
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
    add_dependencies(library_tests ${component}_tests)
    tercet_add_tests(${component})
  endif()
endforeach()

# The fuzz targets are compiled here too, though not linked, so that they stay in step with the parsers and get linted.
list(TRANSFORM TERCET_ENGINES REPLACE "(.+)" "fuzz/\\1/*_fuzz.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_library(fuzz_sources OBJECT ${sources})
target_link_libraries(fuzz_sources PRIVATE tercet_test_support)
set_target_properties(fuzz_sources PROPERTIES UNITY_BUILD OFF)

if(TERCET_PYTHON)
  file(GLOB suites RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/test_*.py)
  list(TRANSFORM TERCET_ENGINES PREPEND cli/ OUTPUT_VARIABLE engine_suites)
  foreach(suite python ${engine_suites} ${suites})
    string(REGEX REPLACE "/(test_)?" "." name ${suite})
    string(REGEX REPLACE "\\.py$" "" name ${name})
    add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR}/${suite}
                                  --junit-xml=${PROJECT_BINARY_DIR}/reports/${name}.xml)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77
      ENVIRONMENT "${environment};TERCET=$<TARGET_FILE:tercet>;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  endforeach()
endif()

list(LENGTH TERCET_ENGINES engine_count)
if(TARGET tercet::tercet AND engine_count EQUAL 3)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/examples)
  add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/scripts/demo $<TARGET_FILE:tercet>)
  add_test(NAME examples COMMAND three_jobs)
  set_tests_properties(examples PROPERTIES PASS_REGULAR_EXPRESSION "230637d4.*20 frame errors.*factor 2089")
endif()
