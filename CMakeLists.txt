# Installation, add_subdirectory and the Python package. Bazel is the main build; both take sources
# by folder.
cmake_minimum_required(VERSION 3.24)
project(tenon VERSION 0.1.0 LANGUAGES CXX)

option(TENON_BUILD_COMMAND "Build the tenon command" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_PYTHON "Build the Python module" OFF)
option(TENON_INSTALL "Make install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# The linker's script says what is exported, whatever a host's default is.
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
include(GNUInstallDirs)

function(tenon_sources result)
  list(TRANSFORM ARGN APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  # Each folder is one unit, as in bazel/unity.bzl. Highway's files include themselves.
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" unit)
    if(NOT source MATCHES "_simd\\.cc$|/kernels/gpu/")
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${unit})
    endif()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

include(cmake/selection.cmake)
include(cmake/dependencies.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/fetch.cmake)
endif()
tenon_find_dependencies(find_package "${tenon_dependencies}" REQUIRED)
include(cmake/onednn.cmake)

# Headers are included as tenon/<folder>/..., so the build tree has a folder of links by that name.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include/tenon")
foreach(entry IN ITEMS core elementwise graph hosts infermeta kernels ops plugin python tools tenon.h)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${entry}" "${PROJECT_BINARY_DIR}/include/tenon/${entry}" SYMBOLIC)
endforeach()

# What a plug-in links: headers alone.
add_library(tenon_plugin INTERFACE)
add_library(tenon::plugin ALIAS tenon_plugin)
set_target_properties(tenon_plugin PROPERTIES EXPORT_NAME plugin)
target_compile_features(tenon_plugin INTERFACE cxx_std_20)
target_include_directories(tenon_plugin INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

tenon_sources(library_sources core elementwise infermeta ops plugin)
if(NOT TENON_WITH_DIALECTS)
  tenon_sources(dialect_sources ops/dialects)
  list(REMOVE_ITEM library_sources ${dialect_sources})
endif()
if(TENON_WITH_GRAPHS)
  tenon_sources(graph_sources graph)
endif()
add_library(tenon_library ${graph_sources} ${library_sources})
set_target_properties(tenon_library PROPERTIES
  DEFINE_SYMBOL "" OUTPUT_NAME tenon EXPORT_NAME library VERSION ${PROJECT_VERSION} SOVERSION 0)
# The same flags as bazel/rules.bzl and core/BUILD.bazel.
target_compile_options(tenon_library PRIVATE -ffp-contract=off -ffunction-sections -fdata-sections)
set_source_files_properties(core/internal/host_copy.cc PROPERTIES
  COMPILE_OPTIONS "$<$<NOT:$<CONFIG:MinSizeRel>>:-ftree-vectorize>")
target_link_libraries(tenon_library
  PUBLIC tenon_plugin absl::function_ref absl::inlined_vector absl::int128 absl::span absl::status
         absl::statusor absl::strings dlpack::dlpack
  PRIVATE ${tenon_gflags} glog::glog OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

# Libraries from conda-forge need the newer libstdc++ that lies beside them.
if(gflags_DIR AND EXISTS "${gflags_DIR}/../../libstdc++.so")
  cmake_path(SET dependency_folder NORMALIZE "${gflags_DIR}/../..")
  target_link_directories(tenon_library PUBLIC "${dependency_folder}")
endif()

if("reference" IN_LIST tenon_backends)
  tenon_add_backend(reference)
endif()
set(without_cpu "${PROJECT_SOURCE_DIR}/kernels/cpu/left_out.cc")
if("cpu" IN_LIST tenon_backends)
  tenon_add_backend(cpu EXCEPT "${without_cpu}")
  target_link_libraries(tenon_library PRIVATE hwy::hwy)
else()
  target_sources(tenon_library PRIVATE "${without_cpu}")
endif()
if(tenon_has_onednn)
  tenon_add_backend(onednn)
  target_link_libraries(tenon_library PRIVATE DNNL::dnnl)
endif()
if("gpu" IN_LIST tenon_backends)
  include(cmake/cuda.cmake)
endif()

# What users link. Nothing refers to a kernel's object file, so an archive must be linked whole.
add_library(tenon INTERFACE)
add_library(tenon::tenon ALIAS tenon)
if(BUILD_SHARED_LIBS)
  target_link_libraries(tenon INTERFACE tenon_library)
else()
  target_link_libraries(tenon INTERFACE
    "$<BUILD_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,tenon_library>>"
    "$<INSTALL_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,tenon::library>>")
endif()

# The conformance kit, the debugging aids and .npy files.
tenon_sources(tool_sources tools/conformance tools/debug tools/npy)
add_library(tenon_tools ${tool_sources})
add_library(tenon::tools ALIAS tenon_tools)
set_target_properties(tenon_tools PROPERTIES
  DEFINE_SYMBOL "" EXPORT_NAME tools VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "$ORIGIN")
target_link_libraries(tenon_tools PUBLIC tenon PRIVATE absl::str_format glog::glog)
if(NOT TENON_INSTALL)
  set_target_properties(tenon_tools PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(BUILD_SHARED_LIBS)
  set(exports "${PROJECT_SOURCE_DIR}/cmake/exports.lds")
  foreach(target IN ITEMS tenon_library tenon_tools)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${exports},--gc-sections")
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${exports}")
  endforeach()
endif()

if(TENON_BUILD_COMMAND)
  tenon_sources(command_sources tools/cli tools/npy/internal)
  add_executable(tenon_command ${command_sources})
  set_target_properties(tenon_command PROPERTIES
    OUTPUT_NAME tenon RUNTIME_OUTPUT_DIRECTORY bin INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  target_link_libraries(tenon_command PRIVATE tenon_tools absl::str_format ${tenon_gflags} glog::glog)
endif()

if(TENON_WITH_GRAPHS)
  include(cmake/onnxruntime.cmake)
endif()
if(TENON_BUILD_PYTHON)
  include(cmake/python.cmake)
endif()
foreach(target IN ITEMS tenon_library tenon_tools tenon_command _tenon)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endif()
endforeach()
if(TENON_INSTALL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()
