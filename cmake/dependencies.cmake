# Finds those of `packages` that the host has no target for. `find` is find_package in tenon's own
# build, and find_dependency in an installed tenon.
macro(tenon_find_dependencies find packages)
  foreach(tenon_package IN ITEMS ${packages})
    if(tenon_package STREQUAL "OpenMP")
      cmake_language(CALL ${find} OpenMP ${ARGN} COMPONENTS CXX)
    elseif(NOT (TARGET ${tenon_package}::${tenon_package} OR TARGET ${tenon_package}
                OR TARGET ${tenon_package}::status))
      cmake_language(CALL ${find} ${tenon_package} CONFIG ${ARGN})
    endif()
  endforeach()
  # gflags names its target either way.
  set(tenon_gflags gflags)
  if(NOT TARGET gflags)
    set(tenon_gflags gflags::gflags)
  endif()
endmacro()
