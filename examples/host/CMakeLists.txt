cmake_minimum_required(VERSION 3.24...4.0)
project(arpal_host LANGUAGES CXX)

find_package(arpal 0.1 REQUIRED)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE arpal::arpal)
