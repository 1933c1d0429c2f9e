include(CMakePackageConfigHelpers)

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tenon")
set(header_folder "${CMAKE_INSTALL_INCLUDEDIR}/tenon")

install(TARGETS tenon tenon_library tenon_conformance EXPORT tenonTargets)
install(EXPORT tenonTargets NAMESPACE tenon:: DESTINATION "${config_folder}")
write_basic_package_version_file(tenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/tenonConfig.cmake.in tenonConfig.cmake @ONLY)
install(FILES cmake/dependencies.cmake "${PROJECT_BINARY_DIR}/tenonConfig.cmake"
  "${PROJECT_BINARY_DIR}/tenonConfigVersion.cmake" DESTINATION "${config_folder}")

install(FILES tenon.h DESTINATION "${header_folder}")
install(DIRECTORY core infermeta ops DESTINATION "${header_folder}" FILES_MATCHING PATTERN "*.h")
install(FILES kernels/cpu/instruction_set.h DESTINATION "${header_folder}/kernels/cpu")
install(FILES kernels/reference/backend.h DESTINATION "${header_folder}/kernels/reference")
install(DIRECTORY kernels/functors DESTINATION "${header_folder}/kernels" FILES_MATCHING PATTERN "*.h")
install(DIRECTORY tools/conformance DESTINATION "${header_folder}/tools"
  FILES_MATCHING PATTERN "*.h" PATTERN internal EXCLUDE)
install(FILES kernels/gpu/gpu_context.h DESTINATION "${header_folder}/kernels/gpu")

if(TENON_BUILD_COMMAND)
  install(TARGETS tenon_command)
endif()
