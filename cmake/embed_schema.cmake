# A script. Turns the descriptor set NAME.text.bin, at ${STEM}.bin, into a header with oarlock::text_schemas::NAME.
get_filename_component(name "${STEM}" NAME_WE)
file(READ "${STEM}.bin" bytes HEX)
string(REGEX REPLACE ".." "0x\\0," bytes "${bytes}")
file(WRITE "${STEM}.h"
  "#pragma once\n"
  "namespace oarlock::text_schemas {\n"
  "inline constexpr unsigned char ${name}[] = {${bytes}};\n"
  "}\n")
