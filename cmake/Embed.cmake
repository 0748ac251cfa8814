# Puts kernels and data files into the library.

set(TERCET_EMBEDDED ${PROJECT_BINARY_DIR}/embedded)

if(TERCET_CUDA)
  find_program(TERCET_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin PATHS /usr/local/cuda)
endif()
set(TERCET_NVCC_MAJOR 0)
set(no_machine_code "no nvcc")
if(TERCET_CUDA AND TERCET_NVCC)
  # nvcc refuses a host compiler that is newer than itself, and chokes on some C libraries.
  file(WRITE ${TERCET_EMBEDDED}/trial.cu "__global__ void trial() {}\n")
  execute_process(COMMAND ${TERCET_NVCC} -fatbin -std=c++17 -o trial.fatbin trial.cu WORKING_DIRECTORY ${TERCET_EMBEDDED}
                  RESULT_VARIABLE nvcc_fails OUTPUT_QUIET ERROR_VARIABLE complaint)
  set(no_machine_code "nvcc knows none of TERCET_CUDA_ARCHITECTURES")
endif()
if(nvcc_fails)
  set(no_machine_code "nvcc does not work")
  message(WARNING "Building without CUDA machine code, since ${TERCET_NVCC} fails here. If it rejects the host compiler, "
                  "name an older one in the environment variable NVCC_CCBIN. It says:\n${complaint}")
elseif(TERCET_CUDA AND TERCET_NVCC)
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
  execute_process(COMMAND ${TERCET_NVCC} --version OUTPUT_VARIABLE nvcc_version)
  string(REGEX REPLACE ".*release ([0-9]+).*" "\\1" TERCET_NVCC_MAJOR "${nvcc_version}")
  message(STATUS "CUDA machine code: ${chosen_architectures}")
else()
  message(STATUS "No CUDA machine code (${no_machine_code}): NVIDIA cards will need NVRTC or OpenCL at run time")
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
