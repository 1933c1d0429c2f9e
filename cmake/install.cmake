include(CMakePackageConfigHelpers)

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tenon")
set(header_folder "${CMAKE_INSTALL_INCLUDEDIR}/tenon")

if(BUILD_SHARED_LIBS)
  set(tenon_dependencies absl dlpack)
endif()
if(dependency_folder)
  cmake_path(SET dependency_prefix NORMALIZE "${dependency_folder}/..")
endif()
write_basic_package_version_file(tenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/tenonConfig.cmake.in tenonConfig.cmake @ONLY)

# The component `plugin` is all that a plug-in needs, and installs with nothing built.
install(TARGETS tenon_plugin EXPORT tenonPluginTargets COMPONENT plugin)
install(EXPORT tenonPluginTargets NAMESPACE tenon:: DESTINATION "${config_folder}" COMPONENT plugin)
install(FILES "${PROJECT_BINARY_DIR}/tenonConfig.cmake" "${PROJECT_BINARY_DIR}/tenonConfigVersion.cmake"
  DESTINATION "${config_folder}" COMPONENT plugin)
install(DIRECTORY plugin/sdk DESTINATION "${header_folder}/plugin" COMPONENT plugin)
install(DIRECTORY elementwise DESTINATION "${header_folder}" COMPONENT plugin FILES_MATCHING PATTERN "*.h")
foreach(header IN ITEMS plugin/c_api.h plugin/define_op.h plugin/sdk.h core/half.h core/host_device.h
                        infermeta/pool_window.h kernels/functors/pooling_ops.h
                        kernels/functors/summation.h kernels/functors/walks.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION "${header_folder}/${folder}" COMPONENT plugin)
endforeach()

install(TARGETS tenon tenon_library tenon_tools EXPORT tenonTargets)
install(EXPORT tenonTargets NAMESPACE tenon:: DESTINATION "${config_folder}")
install(FILES cmake/dependencies.cmake DESTINATION "${config_folder}")

install(FILES tenon.h DESTINATION "${header_folder}")
install(DIRECTORY core infermeta ops DESTINATION "${header_folder}" FILES_MATCHING PATTERN "*.h")
install(FILES graph/graph.h graph/prepared_graph.h DESTINATION "${header_folder}/graph")
install(DIRECTORY tools/conformance tools/debug tools/npy DESTINATION "${header_folder}/tools"
  FILES_MATCHING PATTERN "*.h" PATTERN internal EXCLUDE)
foreach(header IN ITEMS plugin/loader.h kernels/cpu/instruction_set.h kernels/cpu/vector_math-inl.h
                        kernels/cpu/rows.h kernels/gpu/gpu_context.h kernels/gpu/rows.cuh
                        kernels/reference/backend.h kernels/functors/reduction.h
                        kernels/gpu/internal/convert.cuh kernels/gpu/internal/data_error.h
                        kernels/gpu/internal/launch.cuh kernels/gpu/internal/unroll.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION "${header_folder}/${folder}")
endforeach()

if(TENON_BUILD_COMMAND)
  install(TARGETS tenon_command)
endif()
