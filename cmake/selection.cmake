# The options of a small build. bazel/selection.bzl has the same ones.
set(all_backends reference cpu onednn gpu)
set(TENON_OPS "" CACHE STRING "The ops to build kernels for, such as add,clamp; empty for all")
set(TENON_DTYPES "" CACHE STRING "The dtypes to build kernels for; empty for all")
set(TENON_BACKENDS "" CACHE STRING "Some of reference,cpu,onednn,gpu; empty for all that can be built")
option(TENON_WITH_DIALECTS "Build CallAs and its mappings" ON)

string(REPLACE "," ";" tenon_backends "${TENON_BACKENDS}")
foreach(backend IN LISTS tenon_backends)
  if(NOT backend IN_LIST all_backends)
    message(FATAL_ERROR "TENON_BACKENDS names '${backend}', but takes reference, cpu, onednn and gpu")
  endif()
endforeach()
if(NOT tenon_backends)
  set(tenon_backends ${all_backends})
endif()

include(CMakeDependentOption)
set(graphs_by_default OFF)
if(TENON_OPS STREQUAL "" OR TENON_BUILD_PYTHON)
  set(graphs_by_default ON)
endif()
cmake_dependent_option(TENON_WITH_GRAPHS "Build Graph and PreparedGraph" ${graphs_by_default}
  "TENON_WITH_DIALECTS;cpu IN_LIST tenon_backends" OFF)

set(tenon_dependencies absl dlpack gflags glog OpenMP)
if("cpu" IN_LIST tenon_backends)
  list(APPEND tenon_dependencies hwy)
endif()

# Only the files that register kernels are told, so another selection compiles only those again.
function(tenon_tell_selection option)
  if(NOT TENON_${option} STREQUAL "")
    string(REPLACE ";" "," names "${TENON_${option}}")
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_DEFINITIONS
      "TENON_INTERNAL_BUILT_${option}=\"${names}\"")
  endif()
endfunction()

foreach(option IN ITEMS OPS DTYPES BACKENDS)
  tenon_tell_selection(${option} core/internal/build_selection.cc)
endforeach()

function(tenon_add_backend backend)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCEPT "")
  tenon_sources(sources kernels/${backend})
  list(REMOVE_ITEM sources "${arg_EXCEPT}")
  target_sources(tenon_library PRIVATE ${sources})
  list(FILTER sources EXCLUDE REGEX "/kernels/${backend}/internal/")
  tenon_tell_selection(OPS ${sources})
  tenon_tell_selection(DTYPES ${sources})
endfunction()
