include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/symnmf)

# Libraries from modules must still be found once installed; the wheel's are copied instead.
set_target_properties(symnmf_app PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS symnmf_app COMPONENT program)
install(TARGETS symnmf symnmf_kernels symnmf_simd EXPORT symnmf)
install(DIRECTORY include/symnmf TYPE INCLUDE)
install(EXPORT symnmf NAMESPACE symnmf:: FILE symnmfTargets.cmake DESTINATION ${package_folder})
configure_file(cmake/symnmfConfig.cmake.in symnmfConfig.cmake @ONLY)
write_basic_package_version_file(symnmfConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/symnmfConfig.cmake ${PROJECT_BINARY_DIR}/symnmfConfigVersion.cmake cmake/kokkos.cmake
        DESTINATION ${package_folder})
install(DIRECTORY src/python/symnmf/report run/slurm inputs DESTINATION ${CMAKE_INSTALL_DATADIR}/symnmf PATTERN __pycache__ EXCLUDE)
install(FILES run/harness.py run/scaling.py run/scaling_report.py run/paper.py DESTINATION ${CMAKE_INSTALL_DATADIR}/symnmf/run)
install(FILES run/studies/__init__.py run/studies/stream.py DESTINATION ${CMAKE_INSTALL_DATADIR}/symnmf/run/studies)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md CITATION.cff DESTINATION ${CMAKE_INSTALL_DOCDIR})
# The program of `make cuda` is installed by its own build, which sets its library path.
if(NOT SYMNMF_CUDA AND NOT SKBUILD)
  install(CODE "
    function(install_cuda_program)
      set(CMAKE_INSTALL_COMPONENT program)
      include(\"${PROJECT_BINARY_DIR}/cuda/cmake_install.cmake\")
    endfunction()
    if(EXISTS \"${PROJECT_BINARY_DIR}/symnmf-cuda\")
      install_cuda_program()
    endif()")
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME symnmf-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
