# The OpenCL plug-in. It is a project of its own, built against an installed tenon's headers.
cmake_minimum_required(VERSION 3.22)
if(NOT DEFINED CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
endif()
project(tenon_opencl LANGUAGES CXX)

find_package(tenon REQUIRED COMPONENTS plugin)
find_package(OpenCL 1.2 REQUIRED)
find_package(Threads REQUIRED)

file(GLOB device_code CONFIGURE_DEPENDS device_code/*.cl device_code/*.h)
add_custom_command(
  OUTPUT sources.cc
  COMMAND "${CMAKE_COMMAND}" -DOUTPUT=sources.cc "-DINPUTS=${device_code}"
          -P "${PROJECT_SOURCE_DIR}/embed.cmake"
  DEPENDS ${device_code} embed.cmake
  VERBATIM)

file(GLOB host_code CONFIGURE_DEPENDS *.cc)
add_library(tenon_opencl MODULE ${host_code} "${PROJECT_BINARY_DIR}/sources.cc")
target_include_directories(tenon_opencl PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_features(tenon_opencl PRIVATE cxx_std_20)
target_compile_options(tenon_opencl PRIVATE -Wall -Wextra)
target_link_libraries(tenon_opencl PRIVATE tenon::plugin OpenCL::OpenCL Threads::Threads)
# It carries its own C++ library and hides it, so the host's may be any other.
target_link_options(tenon_opencl PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined
                    LINKER:--gc-sections
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/exports.lds")
set_target_properties(tenon_opencl PROPERTIES CXX_VISIBILITY_PRESET hidden
                      LINK_DEPENDS "${PROJECT_SOURCE_DIR}/exports.lds")

include(GNUInstallDirs)
install(TARGETS tenon_opencl LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
