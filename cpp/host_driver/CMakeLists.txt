file(GLOB bodies CONFIGURE_DEPENDS api/*.hpp)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/entry_points.inc")
add_custom_command(
  OUTPUT "${generated}"
  COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/generate.py" "${CMAKE_CXX_COMPILER}"
          "${CUDA_HEADERS}" "${generated}" ${bodies}
  DEPENDS generate.py headers.py ${bodies} "${CUDA_HEADERS}/cuda.h" "${CUDA_HEADERS}/cudaTypedefs.h"
  VERBATIM)
add_custom_target(entry_points DEPENDS "${generated}")

# One source gives every build, so the timed one never gains a branch.
foreach(build fast checking faulty census tracing)
  add_library(host_driver_${build} SHARED driver.cpp)
  add_dependencies(host_driver_${build} entry_points)
  target_compile_definitions(host_driver_${build} PRIVATE HOST_DRIVER_BUILD=${build})
  target_include_directories(host_driver_${build} PRIVATE . "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(host_driver_${build} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(host_driver_${build} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(
    host_driver_${build} PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${build}")
  install(TARGETS host_driver_${build} LIBRARY DESTINATION cuda_overhead/host_driver/${build})
endforeach()
