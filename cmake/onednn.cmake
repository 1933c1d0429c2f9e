# The backend can hold only oneDNN's OpenMP build to a call's number of threads.
find_package(dnnl 3 CONFIG QUIET)
set(onednn_is_usable OFF)
if(dnnl_FOUND AND DNNL_CPU_RUNTIME STREQUAL "OMP")
  set(onednn_is_usable ON)
endif()

option(TENON_WITH_ONEDNN "Build the onednn backend" ${onednn_is_usable})
if(TENON_WITH_ONEDNN AND NOT onednn_is_usable)
  message(FATAL_ERROR "TENON_WITH_ONEDNN is on, but no OpenMP build of oneDNN 3 was found")
endif()
message(STATUS "tenon's onednn backend: ${TENON_WITH_ONEDNN}")
