add_executable(arpal_tests
  bad_input.cpp kernels.cpp main.cpp samples.cpp scans.cpp shapes.cpp solver.cpp threads.cpp)
target_link_libraries(arpal_tests PRIVATE arpal::arpal)
target_compile_options(arpal_tests PRIVATE -Wall -Wextra -O0)
set_target_properties(arpal_tests PROPERTIES CXX_SCAN_FOR_MODULES OFF)
add_test(NAME arpal_tests COMMAND arpal_tests)
