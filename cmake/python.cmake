if(BUILD_SHARED_LIBS)
  message(FATAL_ERROR "The Python module holds the library itself: turn BUILD_SHARED_LIBS off")
endif()
if(NOT TENON_WITH_DIALECTS)
  message(FATAL_ERROR "The Python module has call_as: turn TENON_WITH_DIALECTS on")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

tenon_sources(python_sources python)
if(NOT TENON_WITH_GRAPHS)
  list(FILTER python_sources EXCLUDE REGEX "/graphs\\.cc$")
endif()
nanobind_add_module(_tenon NOMINSIZE ${python_sources})
if(NOT TENON_WITH_GRAPHS)
  target_compile_definitions(_tenon PRIVATE TENON_INTERNAL_WITHOUT_GRAPHS)
endif()
target_link_libraries(_tenon PRIVATE tenon_tools)
target_link_options(_tenon PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/python/exports.lds")

if(SKBUILD)
  install(TARGETS _tenon DESTINATION tenon)
  if(TENON_BUILD_COMMAND)
    install(TARGETS tenon_command DESTINATION tenon/bin)
    install(PROGRAMS tools/packaging/command.py RENAME tenon DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  endif()
  install(CODE "
    execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${PROJECT_SOURCE_DIR}/tools/packaging/bundle.py\"
      \"\${CMAKE_INSTALL_PREFIX}/tenon\" COMMAND_ERROR_IS_FATAL ANY)")
endif()
