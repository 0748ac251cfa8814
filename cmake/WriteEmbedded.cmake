# A script for Embed.cmake: writes STEM.cpp, in which the assembler includes FILES, each followed by a zero byte.

set(text "#include \"${STEM}.hpp\"\n")
set(index 0)
foreach(file ${FILES})
  file(SIZE ${file} size)
  set(symbol ${SYMBOL}_${index})
  string(APPEND text "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[];\n"
                     "asm(R\"(.pushsection .rodata\n.balign 16\n${symbol}:\n.incbin \"${file}\"\n.byte 0\n.popsection)\");\n")
  string(REPLACE BYTES${index} "std::string_view(${symbol}, ${size})" DEFINITION "${DEFINITION}")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE ${STEM}.cpp "${text}constinit ${DEFINITION};\n")
