# Installation and the Python package. Bazel is the main build; both take sources by folder.
cmake_minimum_required(VERSION 3.24)
project(tenon VERSION 0.1.0 LANGUAGES CXX)

option(TENON_BUILD_COMMAND "Build the tenon command" ON)
option(TENON_BUILD_PYTHON "Build the Python module" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
include(GNUInstallDirs)

include(cmake/dependencies.cmake)
include(cmake/onednn.cmake)
tenon_find_dependencies(find_package REQUIRED)

function(tenon_sources result)
  list(TRANSFORM ARGN APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Headers are included as tenon/<folder>/..., so the build tree has a folder of links by that name.
set(library_folders core infermeta ops kernels)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include/tenon")
foreach(entry IN LISTS library_folders ITEMS python tools tenon.h)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${entry}" "${PROJECT_BINARY_DIR}/include/tenon/${entry}" SYMBOLIC)
endforeach()

tenon_sources(library_sources ${library_folders})
if(NOT TENON_WITH_ONEDNN)
  tenon_sources(onednn_sources kernels/onednn)
  list(REMOVE_ITEM library_sources ${onednn_sources})
endif()
tenon_sources(gpu_host_sources kernels/gpu)
list(REMOVE_ITEM library_sources ${gpu_host_sources})
add_library(tenon_library ${library_sources})
set_target_properties(tenon_library PROPERTIES
  DEFINE_SYMBOL "" OUTPUT_NAME tenon EXPORT_NAME library VERSION ${PROJECT_VERSION} SOVERSION 0)
target_compile_features(tenon_library PUBLIC cxx_std_20)
# The same flags as bazel/rules.bzl and core/BUILD.bazel.
target_compile_options(tenon_library PRIVATE -ffp-contract=off)
tenon_sources(core_sources core)
set_source_files_properties(${core_sources} PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
target_include_directories(tenon_library PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(tenon_library
  PUBLIC absl::function_ref absl::inlined_vector absl::int128 absl::span absl::status absl::statusor
         absl::strings dlpack::dlpack
  PRIVATE gflags glog::glog hwy::hwy OpenMP::OpenMP_CXX)
if(TENON_WITH_ONEDNN)
  target_link_libraries(tenon_library PRIVATE DNNL::dnnl)
endif()

# Libraries from conda-forge need the newer libstdc++ that lies beside them.
find_library(TENON_GFLAGS_LIBRARY gflags)
cmake_path(GET TENON_GFLAGS_LIBRARY PARENT_PATH dependency_folder)
if(EXISTS "${dependency_folder}/libstdc++.so")
  target_link_directories(tenon_library PUBLIC "${dependency_folder}")
endif()

include(cmake/cuda.cmake)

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

tenon_sources(conformance_sources tools/conformance)
add_library(tenon_conformance ${conformance_sources})
add_library(tenon::conformance ALIAS tenon_conformance)
set_target_properties(tenon_conformance PROPERTIES
  DEFINE_SYMBOL "" EXPORT_NAME conformance VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "$ORIGIN")
target_link_libraries(tenon_conformance PUBLIC tenon)

if(TENON_BUILD_COMMAND)
  tenon_sources(command_sources tools/cli)
  add_executable(tenon_command ${command_sources})
  set_target_properties(tenon_command PROPERTIES
    OUTPUT_NAME tenon RUNTIME_OUTPUT_DIRECTORY bin INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  target_link_libraries(tenon_command PRIVATE tenon_conformance absl::str_format gflags glog::glog)
endif()

if(TENON_BUILD_PYTHON)
  include(cmake/python.cmake)
endif()
if(NOT SKBUILD AND NOT CMAKE_SKIP_INSTALL_RULES)
  include(cmake/install.cmake)
endif()
