# A project of someone else's that uses an installed tenon.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES CXX)

find_package(tenon REQUIRED)
foreach(example IN ITEMS quickstart custom_op)
  add_executable(${example} ../../examples/${example}.cc)
  target_link_libraries(${example} PRIVATE tenon::tenon)
endforeach()
add_executable(own_backend ../../examples/own_backend.cc)
target_link_libraries(own_backend PRIVATE tenon::conformance)
