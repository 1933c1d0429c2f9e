# Adds the gpu backend to tenon_library, where there is a CUDA toolkit. The flags are those of
# bazel/cuda.bzl and bazel/cuda_toolkit.bzl.
set(default_architectures "80,90")
if(NOT "$ENV{TENON_CUDA_ARCHITECTURES}" STREQUAL "")
  set(default_architectures "$ENV{TENON_CUDA_ARCHITECTURES}")
endif()
set(TENON_CUDA_ARCHITECTURES "${default_architectures}" CACHE STRING
  "The GPUs to compile for, such as 80,90; none leaves the gpu backend out")

if(NOT TENON_CUDA_ARCHITECTURES STREQUAL "none")
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit 12 QUIET)
  endif()
endif()
if(TENON_CUDA_ARCHITECTURES STREQUAL "none" OR NOT CMAKE_CUDA_COMPILER OR NOT CUDAToolkit_FOUND)
  if(TENON_BACKENDS)
    message(FATAL_ERROR "TENON_BACKENDS names gpu, but no CUDA toolkit of version 12 or later is in use")
  endif()
  message(STATUS "tenon's gpu backend: OFF")
  return()
endif()
message(STATUS "tenon's gpu backend: ON, for ${TENON_CUDA_ARCHITECTURES}")

string(REPLACE "," ";" architectures "${TENON_CUDA_ARCHITECTURES}")
list(SORT architectures COMPARE NATURAL)
list(GET architectures 0 oldest)
if(NOT architectures MATCHES "^[0-9;]+$" OR oldest LESS 80)
  message(FATAL_ERROR "TENON_CUDA_ARCHITECTURES is '${TENON_CUDA_ARCHITECTURES}', "
    "but must be none, or numbers from 80 up, such as 80,90")
endif()
list(TRANSFORM architectures PREPEND "sm_")
list(JOIN architectures "," machine_code)

if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
  set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
endif()
# The flags below name the architectures, and the runtime is linked by its path.
set(CMAKE_CUDA_ARCHITECTURES OFF)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # It does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set_target_properties(tenon_library PROPERTIES CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY None)

file(GLOB_RECURSE gpu_device_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/gpu/*.cu")
add_library(tenon_gpu_kernels OBJECT ${gpu_device_sources})
set_target_properties(tenon_gpu_kernels PROPERTIES CUDA_STANDARD 20)
target_compile_options(tenon_gpu_kernels PRIVATE
  --gpu-architecture=compute_${oldest} --gpu-code=${machine_code},compute_${oldest}
  --expt-relaxed-constexpr -fmad=false -Xcompiler=-ffp-contract=off)
target_include_directories(tenon_gpu_kernels PRIVATE "${PROJECT_BINARY_DIR}/include")
target_link_libraries(tenon_gpu_kernels PRIVATE absl::statusor)

tenon_add_backend(gpu)
target_sources(tenon_library PRIVATE $<TARGET_OBJECTS:tenon_gpu_kernels>)
target_include_directories(tenon_library SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# By its path, so that a project which links tenon need not look for CUDA itself.
get_target_property(cuda_runtime CUDA::cudart_static IMPORTED_LOCATION)
target_link_libraries(tenon_library PRIVATE "${cuda_runtime}" pthread rt)
