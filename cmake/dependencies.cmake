# Looks for everything first, so that one message can name all that is missing.
set(missing "")
macro(symnmf_need found what)
  if(NOT ${found})
    string(APPEND missing "\n  ${what}")
  endif()
endmacro()

# Debian may have Open MPI as well. A loaded module or a hint wins over Debian's MPICH.
find_program(SYMNMF_MPICC mpicc)
if(EXISTS /usr/bin/mpicxx.mpich AND NOT DEFINED MPI_EXECUTABLE_SUFFIX AND NOT MPI_HOME AND NOT MPI_CXX_COMPILER
   AND NOT DEFINED ENV{MPI_HOME} AND SYMNMF_MPICC MATCHES "^(/usr)?/bin/mpicc$")
  set(MPI_EXECUTABLE_SUFFIX .mpich CACHE STRING "")
  if(NOT HDF5_ROOT AND NOT DEFINED ENV{HDF5_ROOT})
    find_program(HDF5_C_COMPILER_EXECUTABLE h5pcc.mpich)
  endif()
endif()
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
symnmf_need(MPI_CXX_FOUND "MPI (Debian: mpich libmpich-dev)")

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.7 QUIET COMPONENTS C)
# CMake's own answer is no for HDF5 2. Version 1.12.0 cannot turn off file locks, which fail on Lustre and NFS.
if(HDF5_FOUND AND NOT HDF5_VERSION VERSION_EQUAL 1.12.0)
  find_file(hdf5_settings H5pubconf.h PATHS ${HDF5_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(hdf5_settings)
    file(STRINGS ${hdf5_settings} parallel_hdf5 REGEX "define H5_HAVE_PARALLEL 1")
  endif()
endif()
symnmf_need(parallel_hdf5 "parallel HDF5 1.10.7 or later, but not 1.12.0 (libhdf5-mpich-dev, or HDF5_ROOT)")

include(${CMAKE_CURRENT_LIST_DIR}/kokkos.cmake)
symnmf_need(Kokkos_FOUND "Kokkos 3.4 to 5 (libtrilinos-kokkos-dev, or Kokkos_ROOT)")

find_package(Threads REQUIRED)
foreach(pair hwy:libhwy-dev Eigen3:libeigen3-dev CLI11:libcli11-dev fmt:libfmt-dev
             nlohmann_json:nlohmann-json3-dev date:libhowardhinnant-date-dev ZLIB:zlib1g-dev EXPAT:libexpat1-dev)
  string(REPLACE ":" ";" pair ${pair})
  list(GET pair 0 package)
  list(GET pair 1 debian)
  find_package(${package} QUIET)
  symnmf_need(${package}_FOUND "${package} (${debian}, or ${package}_ROOT)")
endforeach()

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
symnmf_need(RANDOM123_INCLUDE_DIR "Random123 (librandom123-dev)")
find_path(CSV_INCLUDE_DIR csv.h)
find_library(CSV_LIBRARY csv)
symnmf_need(CSV_LIBRARY "libcsv (libcsv-dev)")
find_path(MINIZIP_INCLUDE_DIR minizip/unzip.h)
find_library(MINIZIP_LIBRARY minizip)
symnmf_need(MINIZIP_LIBRARY "minizip (libminizip-dev)")

if("CUDA" IN_LIST Kokkos_DEVICES)
  set(SYMNMF_CUDA ON)
  find_package(CUDAToolkit QUIET)
  symnmf_need(CUDAToolkit_FOUND "the CUDA toolkit, with cuBLAS and cuSPARSE")
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${NCCL_ROOT} ENV NCCL_ROOT ${CUDAToolkit_TARGET_DIR} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY nccl HINTS ${NCCL_ROOT} ENV NCCL_ROOT ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
  symnmf_need(NCCL_LIBRARY "NCCL 2.14 or later (NCCL_ROOT)")
elseif(SYMNMF_REQUIRE_CUDA)
  string(APPEND missing "\n  a Kokkos built with CUDA, named by Kokkos_ROOT (see docs/gpu.md)")
endif()

if(SYMNMF_TESTS)
  find_package(GTest QUIET)
  symnmf_need(GTest_FOUND "GoogleTest (libgtest-dev)")
  find_package(benchmark QUIET)
  symnmf_need(benchmark_FOUND "Google Benchmark (libbenchmark-dev)")
endif()

if(missing)
  message(FATAL_ERROR "Missing; load or install these, and put their prefixes in CMAKE_PREFIX_PATH:${missing}\n")
endif()

# The first Python that can draw the report.
foreach(candidate /usr/bin/python3 python3)
  if(NOT SYMNMF_PYTHON)
    execute_process(COMMAND ${candidate} -c "import sys, h5py, matplotlib; print(sys.executable, end='')"
                    OUTPUT_VARIABLE python ERROR_QUIET)
    set(SYMNMF_PYTHON "${python}" CACHE FILEPATH "A Python with h5py and matplotlib" FORCE)
  endif()
endforeach()
