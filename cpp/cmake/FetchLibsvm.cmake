# Sets ARPAL_LIBSVM_DIR to the sources in LIBSVM's own distribution on PyPI.
set(version 3.37.0)
set(archive "${CMAKE_CURRENT_BINARY_DIR}/libsvm_official-${version}.tar.gz")
if(NOT EXISTS "${archive}")
  # pip, rather than a fixed URL, so that the user's index, proxy and certificates apply.
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -m pip download --quiet --no-deps --no-binary libsvm-official
            --dest "${CMAKE_CURRENT_BINARY_DIR}" "libsvm-official==${version}"
    COMMAND_ERROR_IS_FATAL ANY)
endif()

include(FetchContent)
FetchContent_Declare(
  libsvm
  URL "${archive}"
  URL_HASH SHA256=50dc3e118a92b43554160c2095d7f06325751a7b5dad097e401e11b64820d2cf)
FetchContent_MakeAvailable(libsvm)
set(ARPAL_LIBSVM_DIR "${libsvm_SOURCE_DIR}/cpp-source")
