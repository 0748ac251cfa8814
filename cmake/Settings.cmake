# The dependencies and compiler flags of everything in the tree, as the interface target tercet_settings.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
foreach(header hwy/highway.h CLI/CLI.hpp nlohmann/json.hpp boost/math/special_functions/beta.hpp CL/cl.h gmp.h)
  string(MAKE_C_IDENTIFIER "TERCET_HEADER_${header}" variable)
  find_path(${variable} ${header} REQUIRED)
  list(APPEND header_folders ${${variable}})
endforeach()
foreach(library hwy primesieve gmpxx gmp nettle)
  find_library(TERCET_LIBRARY_${library} ${library} REQUIRED)
  list(APPEND libraries ${TERCET_LIBRARY_${library}})
endforeach()

add_library(tercet_settings INTERFACE)
target_include_directories(tercet_settings INTERFACE include src ${PROJECT_BINARY_DIR}/embedded)
target_include_directories(tercet_settings SYSTEM INTERFACE ${header_folders})
target_link_libraries(tercet_settings INTERFACE TBB::tbb fmt::fmt ZLIB::ZLIB Threads::Threads ${libraries} ${CMAKE_DL_LIBS})
# Only Highway's debug assertions need libhwy, which is slow to load.
target_link_options(tercet_settings INTERFACE LINKER:--as-needed)
target_compile_definitions(tercet_settings INTERFACE
  "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR)")
# Exact floating-point arithmetic needs every rounding to be where the source puts it.
target_compile_options(tercet_settings INTERFACE -ffp-contract=off -fno-math-errno -fno-semantic-interposition
  -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi $<$<BOOL:${TERCET_WERROR}>:-Werror>
  # g++ 12 reports these falsely inside std::string and std::vector (GCC bugs 105329 and 107852).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread>
  # g++ 13 and 14 report this of any call that takes a temporary and returns a reference.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-reference>
  # In a unity build g++ takes every source file for a header.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

if(TERCET_SANITIZERS)
  # ASan reports what the last three would, and they are slow to compile.
  target_compile_options(tercet_settings INTERFACE -fsanitize=${TERCET_SANITIZERS} -fno-sanitize-recover=all
                         -fno-sanitize=null,vptr,object-size)
  target_link_options(tercet_settings INTERFACE -fsanitize=${TERCET_SANITIZERS})
endif()
if(TERCET_FUZZERS)
  target_compile_options(tercet_settings INTERFACE -fsanitize=fuzzer-no-link)
endif()
