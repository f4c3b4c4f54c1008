# Copies LIBSVM's two files to `libsvm_copy`, moved into the namespace arpal::libsvm. Hiding its
# symbols would not do: those of a static library still meet the host's own LIBSVM in the linker.
if(NOT ARPAL_LIBSVM_DIR)
  include("${CMAKE_CURRENT_LIST_DIR}/FetchLibsvm.cmake")
endif()
set(libsvm_copy "${CMAKE_CURRENT_BINARY_DIR}/libsvm")

function(arpal_copy_libsvm name mark replacement ending)
  set(source "${ARPAL_LIBSVM_DIR}/${name}")
  file(READ "${source}" text)
  string(FIND "${text}" "${mark}" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "${source} is not a LIBSVM that arpal knows: it has no `${mark}`.")
  endif()
  string(REPLACE "${mark}" "${replacement}" text "${text}")
  file(CONFIGURE OUTPUT "${libsvm_copy}/${name}" CONTENT "@text@${ending}" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
endfunction()

arpal_copy_libsvm(svm.h "extern \"C\" {" "namespace arpal::libsvm {" "")
# This is the first line after its includes.
arpal_copy_libsvm(svm.cpp "int libsvm_version" "namespace arpal::libsvm {\nint libsvm_version" "}\n")
