# A host that builds arpal inside its own tree, and links a LIBSVM of its own.
cmake_minimum_required(VERSION 3.24...4.0)
project(arpal_embedding LANGUAGES CXX)
enable_testing()

add_subdirectory(../../.. arpal)

add_executable(own_libsvm own_libsvm.cpp "${ARPAL_LIBSVM_DIR}/svm.cpp")
target_include_directories(own_libsvm SYSTEM PRIVATE "${ARPAL_LIBSVM_DIR}")
target_compile_options(own_libsvm PRIVATE -O0)
# With every object linked, a symbol that both define is an error.
target_link_libraries(own_libsvm PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,arpal::arpal>)
add_test(NAME own_libsvm COMMAND own_libsvm)
