# A project of someone else's. Its sources are copies of tenon's examples.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES C CXX)

if(TENON_SOURCE)
  # tenon uses the targets that its host already has, so it could not look for others.
  foreach(library IN ITEMS absl gflags glog)
    find_package(${library} CONFIG REQUIRED)
  endforeach()
  foreach(library IN ITEMS absl gflags glog)
    set(CMAKE_DISABLE_FIND_PACKAGE_${library} ON)
  endforeach()
  add_subdirectory("${TENON_SOURCE}" tenon)
else()
  find_package(tenon REQUIRED)
endif()

foreach(source IN ITEMS quickstart.cc custom_op.cc c_host.c)
  cmake_path(GET source STEM example)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE tenon::tenon)
endforeach()
add_executable(own_backend own_backend.cc)
target_link_libraries(own_backend PRIVATE tenon::tools)
