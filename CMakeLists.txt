cmake_minimum_required(VERSION 3.24...4.0)
project(arpal VERSION 0.1.0 LANGUAGES CXX)

option(ARPAL_PYTHON "Build the Python module" OFF)
option(ARPAL_TESTS "Build the C++ tests" OFF)
set(ARPAL_LIBSVM_DIR "" CACHE PATH "Folder with LIBSVM's svm.h and svm.cpp; empty to download them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(ARPAL_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()

add_subdirectory(cpp)

if(ARPAL_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
