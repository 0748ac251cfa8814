# A libFuzzer program for each ENGINE/NAME_fuzz.cpp. scripts/fuzz builds and runs them.

foreach(engine ${TERCET_ENGINES})
  file(GLOB sources CONFIGURE_DEPENDS ${engine}/*_fuzz.cpp)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${engine}_${name} ${source})
    target_link_libraries(${engine}_${name} PRIVATE tercet_static)
    target_link_options(${engine}_${name} PRIVATE -fsanitize=fuzzer)
    list(APPEND fuzzers ${engine}_${name})
  endforeach()
endforeach()
add_custom_target(fuzzers DEPENDS ${fuzzers})
