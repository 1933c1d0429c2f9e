# Where the machine lacks the libraries, takes the pinned ones that ./tenon uses. This is what lets
# `pip install` work with nothing but a compiler.
option(TENON_FETCH_DEPENDENCIES "Fetch the libraries from conda-forge if any is missing" ON)
if(NOT TENON_FETCH_DEPENDENCIES)
  return()
endif()

# By header, since find_package would leave targets behind from a set that proves incomplete. Old
# releases, such as Debian 12's, lack these headers.
set(headers absl/strings/has_absl_stringify.h dlpack/dlpack.h gflags/gflags.h glog/flags.h)
if(hwy IN_LIST tenon_dependencies)
  list(APPEND headers hwy/abort.h)
endif()
foreach(header IN LISTS headers)
  unset(folder)
  find_path(folder ${header} NO_CACHE)
  if(NOT folder)
    message(STATUS "${header} was not found, so tenon uses its pinned libraries")
    # pip's isolated build sets PYTHONPATH, which would break any other Python.
    execute_process(
      COMMAND "${CMAKE_COMMAND}" -E env --unset=PYTHONPATH bash "${PROJECT_SOURCE_DIR}/tenon" prefix
      OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    list(PREPEND CMAKE_PREFIX_PATH "${prefix}")
    break()
  endif()
endforeach()
