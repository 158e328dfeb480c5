add_library(symnmf_unit OBJECT)
symnmf_target(symnmf_unit verify/unit)
target_compile_options(symnmf_unit PRIVATE -O1)
target_link_libraries(symnmf_unit PUBLIC symnmf GTest::gtest hwy::hwy)
add_executable(symnmf_tests)
target_link_libraries(symnmf_tests PRIVATE symnmf_unit)

add_executable(symnmf_bench)
symnmf_target(symnmf_bench verify/bench)
target_link_libraries(symnmf_bench PRIVATE symnmf benchmark::benchmark ${CMAKE_DL_LIBS})

add_library(symnmf_kernel_times MODULE)
symnmf_target(symnmf_kernel_times verify/bench/tool)

add_library(symnmf_yielding MODULE)
symnmf_target(symnmf_yielding verify/yielding)

# The products never communicate, so one rank tests them.
foreach(ranks 1 2 3 8)
  add_test(NAME unit_on_${ranks}_ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
           ${MPIEXEC_PREFLAGS} $<TARGET_FILE:symnmf_tests> --gtest_brief=1
           --gtest_filter=$<IF:$<EQUAL:${ranks},1>,*,-*Products.*>)
  set_tests_properties(unit_on_${ranks}_ranks PROPERTIES TIMEOUT 600)
endforeach()
