# Shared with the installed package.
find_package(Kokkos QUIET)
if(TARGET trilinos_kokkoscore)
  # Debian's target names an include folder that does not exist.
  set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${Kokkos_INCLUDE_DIRS}"
                        INTERFACE_LINK_LIBRARIES trilinos_kokkoscore)
endif()
