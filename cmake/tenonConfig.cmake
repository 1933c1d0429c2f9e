include(CMakeFindDependencyMacro)
include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
tenon_find_dependencies(find_dependency)
include("${CMAKE_CURRENT_LIST_DIR}/tenonTargets.cmake")
