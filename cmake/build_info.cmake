# Included, it adds a target that runs this same file as a script on every build, so that the
# recorded commit is never stale. The source is rewritten only when it changes.
if(CMAKE_SCRIPT_MODE_FILE)
  execute_process(COMMAND git describe --always --dirty --abbrev=12 WORKING_DIRECTORY ${SOURCE}
                  OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT COMMIT OR NOT EXISTS ${SOURCE}/.git)
    set(COMMIT "unknown commit")
  endif()
  configure_file(${TARGET}.in ${TARGET} @ONLY)
  return()
endif()

string(TOUPPER ${CMAKE_BUILD_TYPE} type)
string(STRIP "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}" flags)
file(WRITE ${PROJECT_BINARY_DIR}/build_info.cpp.in "#include \"src/tasks/call/build_info.hpp\"
const symnmf::BuildInfo& symnmf::build_info() {
  static const BuildInfo info{\"${PROJECT_VERSION}\", \"@COMMIT@\", \"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\",
                              R\"flags(${flags})flags\", \"${SYMNMF_PYTHON}\", \"${SYMNMF_ARROW_VERSION}\"};
  return info;
}
")
add_custom_target(symnmf_build_info BYPRODUCTS ${PROJECT_BINARY_DIR}/build_info.cpp
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DTARGET=${PROJECT_BINARY_DIR}/build_info.cpp -P ${CMAKE_CURRENT_LIST_FILE})
