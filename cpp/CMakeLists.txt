find_package(Threads REQUIRED)
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix cmeel.prefix/share/eigen3/cmake)
endif()
include(cmake/Libsvm.cmake)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Without -fno-trapping-math GCC will not vectorise a loop that compares floats.
add_compile_options(-Wall -Wextra -fno-trapping-math)
# GCC 12 lets two structs share a stack slot and then drops stores to one (seen in reductions.cpp).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fstack-reuse=none>)

add_library(arpal STATIC
  src/basis.cpp
  src/buffer.cpp
  src/cells.cpp
  src/centres.cpp
  src/computed_columns.cpp
  src/decisions.cpp
  src/dual_solver.cpp
  src/fit.cpp
  src/gram.cpp
  src/gram_fits.cpp
  src/grouped_sweep.cpp
  src/incremental_svm.cpp
  src/kernel.cpp
  src/kernel_cache.cpp
  src/libsvm_fit.cpp
  src/linear.cpp
  src/model.cpp
  src/neighbours.cpp
  src/pair_machine.cpp
  src/parallel.cpp
  src/pca.cpp
  src/products.cpp
  src/profile.cpp
  src/projection.cpp
  src/reductions.cpp
  src/row_store.cpp
  src/rows.cpp
  src/scanner.cpp
  src/scatter.cpp
  src/similarity.cpp
  src/simd/dispatch.cpp
  src/sketch.cpp
  src/sparse_block.cpp
  src/sweep.cpp
  src/symmetric_eigen.cpp
  src/tile.cpp
  src/tile_cache.cpp
  src/top_q.cpp
  src/trial_refits.cpp
  "${libsvm_copy}/svm.cpp")
add_library(arpal::arpal ALIAS arpal)
target_compile_features(arpal PUBLIC cxx_std_20)
target_include_directories(arpal PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE src)
target_include_directories(arpal SYSTEM PRIVATE "${libsvm_copy}")
target_link_libraries(arpal PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> Threads::Threads)
# The linker must not swap these templates for a host's, of another version or alignment.
target_compile_definitions(arpal PRIVATE Eigen=arpal_eigen)
set_source_files_properties("${libsvm_copy}/svm.cpp" PROPERTIES COMPILE_OPTIONS -w)

# Compiles the inner loops once more, in their own namespace, with the flags given.
function(arpal_add_simd_target id name)
  add_library(arpal_${id} OBJECT src/simd/ops.cpp)
  target_include_directories(arpal_${id} PRIVATE include src)
  target_compile_definitions(arpal_${id} PRIVATE ARPAL_TARGET=${id} ARPAL_TARGET_NAME="${name}")
  target_compile_options(arpal_${id} PRIVATE -ffp-contract=fast -fno-math-errno ${ARGN})
  target_sources(arpal PRIVATE $<TARGET_OBJECTS:arpal_${id}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  arpal_add_simd_target(baseline neon)
else()
  arpal_add_simd_target(baseline portable)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  arpal_add_simd_target(avx2 avx2 -mavx2 -mfma)
  arpal_add_simd_target(avx512 avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
  target_compile_definitions(arpal PRIVATE ARPAL_X86_TARGETS)
endif()

if(ARPAL_PYTHON)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS
    bindings/models.cpp bindings/module.cpp bindings/pca.cpp bindings/products.cpp
    bindings/refits.cpp bindings/rows.cpp bindings/scans.cpp)
  target_link_libraries(_core PRIVATE arpal)
  # Glue code gains nothing from speed, and builds much faster this way.
  target_compile_options(_core PRIVATE -O1)
  # Hidden visibility leaves the standard library's templates exported.
  if(APPLE)
    target_link_options(_core PRIVATE LINKER:-exported_symbol,_PyInit__core)
  else()
    file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__core; local: *; };")
    target_link_options(_core PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
  endif()
  install(TARGETS _core DESTINATION arpal)
else()
  include(cmake/Install.cmake)
endif()
