# cmake -DROOT=folder -DNAME=name -DOUTPUT=file.c -P Embed.cmake
# Writes NAME_files and NAME_digest, as src/base/embedded.h describes them, from every file under ROOT.
file(GLOB_RECURSE paths RELATIVE "${ROOT}" "${ROOT}/*")
list(FILTER paths EXCLUDE REGEX "(^|/)\\.")
list(SORT paths)
set(arrays "")
set(rows "")
set(hashes "")
foreach(path IN LISTS paths)
  string(MAKE_C_IDENTIFIER "file_${path}" name)
  file(READ "${ROOT}/${path}" hex HEX)
  string(SHA256 hash "${path}:${hex}")
  string(APPEND hashes "${hash}")
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND arrays "static const char ${name}[] = \"${escaped}\";\n")
  string(APPEND rows "    {\"${path}\", ${name}, sizeof ${name} - 1},\n")
endforeach()
string(SHA256 digest "${hashes}")
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
     "const whi_embedded_file ${NAME}_files[] = {\n${rows}    {NULL, NULL, 0}};\n"
     "const char ${NAME}_digest[] = \"${digest}\";\n")
