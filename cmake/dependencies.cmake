# `find` is find_package in tenon's own build, and find_dependency in an installed tenon.
macro(tenon_find_dependencies find)
  foreach(tenon_dependency IN ITEMS absl dlpack gflags glog hwy)
    cmake_language(CALL ${find} ${tenon_dependency} CONFIG ${ARGN})
  endforeach()
  cmake_language(CALL ${find} OpenMP ${ARGN} COMPONENTS CXX)
endmacro()
