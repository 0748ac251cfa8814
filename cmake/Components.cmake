# Turns the folders of src/ into targets. Sources are found by their names:
#   NAME_simd.cpp         compiled once for each Highway target
#   kernels/NAME.cl       embedded as text and as CUDA machine code
#   kernels/NAME.jit.cl   embedded as text only, since it compiles only with a specialisation
# A component's own CMakeLists.txt, if it has one, adds anything else.

function(tercet_add_component name)
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_library(tercet_${name} OBJECT ${sources})
  target_link_libraries(tercet_static PRIVATE tercet_${name})
  target_link_libraries(tercet_${name} PUBLIC tercet_settings)

  list(FILTER sources INCLUDE REGEX "_simd\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    # Highway marks its NEON code +crypto, and g++ inlines it only into code with the same mark, which std::array's
    # members would lack. We use no such instruction, so CPUs without the extension run the result too.
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -march=armv8-a+crypto)
  endif()

  if(TERCET_SANITIZERS)
    # On the temporaries of inlined vector code these checks are most of the compiler's time. ASan still sees each access.
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize-address-use-after-scope
                 -fno-sanitize=alignment,pointer-overflow)
  endif()

  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${folder}/*.cl)
  foreach(kernel ${kernels})
    tercet_embed_kernel(tercet_${name} ${kernel} tercet::${name}::kernels)
  endforeach()

  if(EXISTS ${folder}/CMakeLists.txt)
    include(${folder}/CMakeLists.txt)
  endif()
endfunction()

function(tercet_add_command)
  file(GLOB sources CONFIGURE_DEPENDS src/cli/*.cpp)
  foreach(engine ${TERCET_ENGINES})
    file(GLOB_RECURSE commands CONFIGURE_DEPENDS src/cli/${engine}/*.cpp)
    list(APPEND sources ${commands})
    if(EXISTS ${PROJECT_SOURCE_DIR}/src/cli/${engine}/engine.cpp)
      list(APPEND engines "${engine}_engine()")
    endif()
  endforeach()
  list(JOIN engines "," engines)
  set_source_files_properties(src/cli/main.cpp PROPERTIES COMPILE_DEFINITIONS "TERCET_ENGINES=${engines}"
                              SKIP_UNITY_BUILD_INCLUSION ON)
  set_source_files_properties(src/cli/command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  add_executable(tercet ${sources})
  target_link_libraries(tercet PRIVATE tercet_static)
  target_compile_options(tercet PRIVATE $<$<CONFIG:Release>:-O1>)  # nothing here is hot, and it halves the build
  add_custom_command(TARGET tercet POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink tercet md6sum)
endfunction()
