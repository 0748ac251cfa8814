# Puts kernels and data files into the library.

set(TERCET_EMBEDDED ${PROJECT_BINARY_DIR}/embedded)

if(TERCET_CUDA)
  find_program(TERCET_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin PATHS /usr/local/cuda)
endif()
if(TERCET_CUDA AND TERCET_NVCC)
  execute_process(COMMAND ${TERCET_NVCC} --list-gpu-code OUTPUT_VARIABLE known_architectures)
  foreach(architecture ${TERCET_CUDA_ARCHITECTURES})
    if(known_architectures MATCHES "sm_${architecture}\n")
      if(NOT TERCET_NVCC_TARGETS)
        set(TERCET_NVCC_TARGETS -gencode=arch=compute_${architecture},code=compute_${architecture})
      endif()
      list(APPEND TERCET_NVCC_TARGETS -gencode=arch=compute_${architecture},code=sm_${architecture})
      list(APPEND chosen_architectures sm_${architecture})
    endif()
  endforeach()
endif()
if(TERCET_NVCC_TARGETS)
  message(STATUS "CUDA machine code: ${chosen_architectures}")
else()
  message(STATUS "No CUDA machine code (no nvcc): NVIDIA cards will need NVRTC or OpenCL at run time")
endif()

# Defines the constant `name` from the bytes of `files`, and declares it in the generated header `relative`.hpp.
# In `initialiser`, BYTES0 and BYTES1 stand for the files.
function(tercet_define_embedded target relative namespace type name header initialiser files)
  set(stem ${TERCET_EMBEDDED}/${relative})
  file(CONFIGURE OUTPUT ${stem}.hpp CONTENT
       "#pragma once\n#include ${header}\nnamespace ${namespace} {\nextern const ${type} ${name};\n}\n")
  string(MAKE_C_IDENTIFIER "tercet_${relative}" symbol)
  add_custom_command(OUTPUT ${stem}.cpp DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/WriteEmbedded.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSTEM=${stem} -DSYMBOL=${symbol} "-DFILES=${files}"
            "-DDEFINITION=const ${type} ${namespace}::${name}${initialiser}"
            -P ${PROJECT_SOURCE_DIR}/cmake/WriteEmbedded.cmake)
  target_sources(${target} PRIVATE ${stem}.cpp)
  set_source_files_properties(${stem}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# tercet_embed(tercet_ldpc ${PROJECT_SOURCE_DIR}/src/ldpc/tables/nr.txt tercet::ldpc::tables)
# makes the header "ldpc/tables/nr.txt.hpp", which declares `const std::string_view tercet::ldpc::tables::nr`.
function(tercet_embed target file namespace)
  get_filename_component(name ${file} NAME_WE)
  file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR}/src ${file})
  tercet_define_embedded(${target} ${relative} ${namespace} std::string_view ${name} <string_view> "=BYTES0" ${file})
endfunction()

# Likewise for a kernel file, as a KernelSource.
function(tercet_embed_kernel target file namespace)
  get_filename_component(name ${file} NAME_WE)
  file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR} ${file})
  string(REGEX REPLACE "^src/|\\.jit" "" relative ${relative})
  set(stem ${TERCET_EMBEDDED}/${relative})

  add_custom_command(OUTPUT ${stem}.cu DEPENDS ${file} DEPFILE ${stem}.d VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src -DFILE=${file} -DSTEM=${stem}
            -P ${PROJECT_SOURCE_DIR}/cmake/FlattenKernel.cmake)
  set(files ${stem}.cu)
  set(machine_code "{}")
  if(TERCET_NVCC_TARGETS AND NOT file MATCHES "\\.jit\\.cl$")
    add_custom_command(OUTPUT ${stem}.fatbin DEPENDS ${stem}.cu VERBATIM
      COMMAND ${TERCET_NVCC} -fatbin -std=c++17 --fmad=false -diag-suppress=177 -Xfatbin=-compress-all
              ${TERCET_NVCC_TARGETS} -o ${stem}.fatbin ${stem}.cu)
    list(APPEND files ${stem}.fatbin)
    set(machine_code BYTES1)
  endif()
  tercet_define_embedded(${target} ${relative} ${namespace} tercet::KernelSource ${name} "\"runtime/gpu.hpp\""
                         "{\"${relative}\", BYTES0, ${machine_code}}" "${files}")
endfunction()
