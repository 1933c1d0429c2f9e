# cmake -DOUTPUT=sources.cc -DINPUTS=a.cl;b.cl -P embed.cmake defines what sources.h declares.
set(text "#include \"sources.h\"\n\nnamespace tenon::opencl::sources {\n")
foreach(path IN LISTS INPUTS)
  cmake_path(GET path STEM name)
  cmake_path(GET path FILENAME file)
  file(READ "${path}" code)
  # The #line makes a driver's build log name the file.
  string(APPEND text
         "const char* const ${name} = R\"embedded(#line 1 \"${file}\"\n${code})embedded\";\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}}\n")
