cmake_minimum_required(VERSION 3.22)
project(symnmf VERSION 0.2.0 LANGUAGES C CXX DESCRIPTION "Clusters financial instruments by symmetric NMF")

option(SYMNMF_TESTS "Build the tests and benchmarks" OFF)
option(SYMNMF_SIMULATED_DEVICE "Also build the tests for a simulated GPU" OFF)
option(SYMNMF_PARQUET "Read Parquet, if Apache Arrow is found" ON)
option(SYMNMF_MODULE "Build the Python extension module" OFF)
option(SYMNMF_UNITY "Compile the files of a folder together, which halves a clean build" ON)
option(SYMNMF_REQUIRE_CUDA "Refuse a Kokkos that has no CUDA" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "")
include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# A target whose sources see the private headers, grouped by folder for the unity build. A folder
# includes those within it, but for some that only certain targets take.
function(symnmf_target target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> -fno-math-errno -fno-semantic-interposition
                         $<$<BOOL:${SYMNMF_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SYMNMF_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(folder ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "/nccl_[a-z]*.cpp$|^${folder}/(cuda|simd|parquet|cases|faults|tool)/")
    target_sources(${target} PRIVATE ${sources})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Highway includes each of these files once for every instruction set. SVE's vectors have no size,
# so cannot form register blocks; on Grace, NEON is as wide.
add_library(symnmf_simd STATIC)
symnmf_target(symnmf_simd kernels/simd)
set_target_properties(symnmf_simd PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(symnmf_simd PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Scheduling before registers are given out hoists so many loads that the sums spill.
  target_compile_options(symnmf_simd PRIVATE -fno-schedule-insns)
endif()
target_compile_options(symnmf_simd PRIVATE -fno-trapping-math)
target_link_libraries(symnmf_simd PRIVATE hwy::hwy)

# The only target that sees Kokkos, and so the only one that nvcc compiles.
add_library(symnmf_kernels STATIC)
symnmf_target(symnmf_kernels kernels)
target_link_libraries(symnmf_kernels PRIVATE symnmf_simd Kokkos::kokkos)
set(vectorising -fopenmp-simd -fno-trapping-math)
if(NOT SYMNMF_CUDA)
  target_compile_options(symnmf_kernels PRIVATE ${vectorising})
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    target_compile_options(symnmf_kernels PRIVATE -ffp-contract=off -mprefer-vector-width=512)
  endif()
endif()

add_library(symnmf STATIC)
add_library(symnmf::symnmf ALIAS symnmf)
symnmf_target(symnmf src/core src/comm src/io src/series src/matrix src/solvers src/clustering src/rectangular src/risk src/monitor)
# By itself, so that the simulated device can take its own copy under ThreadSanitizer.
set_source_files_properties(src/core/threads.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(symnmf INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(symnmf SYSTEM PRIVATE ${CSV_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR} ${BOOST_MATH_INCLUDE_DIR}
                                                  ${MINIZIP_INCLUDE_DIR} ${EXPAT_INCLUDE_DIRS} ${HDF5_INCLUDE_DIRS})
target_compile_options(symnmf PRIVATE ${vectorising} $<$<CONFIG:Release>:-O2>)
target_compile_features(symnmf PUBLIC cxx_std_20)
target_link_libraries(symnmf
  PUBLIC MPI::MPI_CXX
  PRIVATE symnmf_kernels ${HDF5_C_LIBRARIES} ${CSV_LIBRARY} ${UTF8PROC_LIBRARY} ${MINIZIP_LIBRARY} ${EXPAT_LIBRARIES} Threads::Threads fmt::fmt date::date-tz ZLIB::ZLIB
          $<BUILD_INTERFACE:Eigen3::Eigen> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
include(cmake/parquet.cmake)

if(SYMNMF_CUDA)
  symnmf_target(symnmf_kernels kernels/cuda)
  target_link_libraries(symnmf_kernels PRIVATE CUDA::cublas CUDA::cublasLt CUDA::cusparse CUDA::cudart)
  target_sources(symnmf PRIVATE src/comm/nccl_collectives.cpp)
  target_include_directories(symnmf SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(symnmf PRIVATE ${NCCL_LIBRARY} CUDA::cudart)
else()
  target_sources(symnmf PRIVATE src/comm/nccl_absent.cpp)
endif()

# The tasks are part of the library, but have no hot loop and much to compile.
include(cmake/build_info.cmake)
add_library(symnmf_tasks OBJECT ${PROJECT_BINARY_DIR}/build_info.cpp)
add_dependencies(symnmf_tasks symnmf_build_info)
symnmf_target(symnmf_tasks src/tasks)
target_compile_options(symnmf_tasks PRIVATE -O1)
target_link_libraries(symnmf_tasks PRIVATE MPI::MPI_CXX fmt::fmt nlohmann_json::nlohmann_json)
target_sources(symnmf PRIVATE $<TARGET_OBJECTS:symnmf_tasks>)

add_library(symnmf_main OBJECT)
symnmf_target(symnmf_main src/app)
target_compile_options(symnmf_main PRIVATE -O1)
target_link_libraries(symnmf_main PUBLIC symnmf CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
add_executable(symnmf_app)
target_link_libraries(symnmf_app PRIVATE symnmf_main)
set_target_properties(symnmf_app PROPERTIES OUTPUT_NAME symnmf$<$<BOOL:${SYMNMF_CUDA}>:-cuda>
                      INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}/symnmf")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/symnmf)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/python/symnmf/report ${PROJECT_BINARY_DIR}/share/symnmf/report SYMBOLIC)

if(SYMNMF_MODULE)
  include(cmake/python.cmake)
endif()
if(SYMNMF_TESTS)
  enable_testing()
  include(cmake/tests.cmake)
  if(SYMNMF_SIMULATED_DEVICE)
    include(cmake/simulated_device.cmake)
  endif()
endif()
include(cmake/install.cmake)
