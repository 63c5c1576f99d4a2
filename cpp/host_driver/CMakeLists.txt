file(GLOB timed_bodies CONFIGURE_DEPENDS timed/*)
file(GLOB full_bodies CONFIGURE_DEPENDS api/*.cpp)
file(GLOB state CONFIGURE_DEPENDS state/*.cpp)
set(generated timed.inc full.inc bodies.inc)
add_custom_command(
  OUTPUT ${generated}
  COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/generate.py" "${CMAKE_CXX_COMPILER}"
          "${CUDA_HEADERS}" "${CMAKE_CURRENT_BINARY_DIR}"
  DEPENDS generate.py headers.py startup.hpp ${timed_bodies} ${full_bodies} "${CUDA_HEADERS}/cuda.h"
          "${CUDA_HEADERS}/cudaTypedefs.h"
  VERBATIM)
add_custom_target(entry_points DEPENDS ${generated})
include_directories(. "${CMAKE_CURRENT_BINARY_DIR}")

# The builds that keep state share one compilation of their bodies.
add_library(host_driver_bodies OBJECT ${full_bodies} ${state})
add_dependencies(host_driver_bodies entry_points)
set_target_properties(host_driver_bodies PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON
                                                    UNITY_BUILD_BATCH_SIZE 14)
target_compile_options(host_driver_bodies PRIVATE -O2)

# Triton links with -lcuda. A wheel holds no link, so this is a script for the linker.
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/libcuda.so" "INPUT(libcuda.so.1)\n")

foreach(build fast faulty census program checking tracing)
  set(target host_driver_${build})
  add_library(${target} SHARED driver.cpp)
  add_dependencies(${target} entry_points)
  if(build MATCHES "fast|faulty|census")
    target_compile_definitions(${target} PRIVATE ENTRY_POINTS="timed.inc")
  else()
    target_compile_definitions(${target} PRIVATE ENTRY_POINTS="full.inc")
    target_compile_options(${target} PRIVATE -O1)
    target_link_libraries(${target} PRIVATE host_driver_bodies)
    self_contained(${target})
  endif()
  target_compile_definitions(${target} PRIVATE HOST_DRIVER_BUILD=${build})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic LINKER:--no-undefined)
  set_target_properties(
    ${target} PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${build}")
  install(TARGETS ${target} LIBRARY DESTINATION cuda_overhead/host_driver/${build})
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/libcuda.so" DESTINATION cuda_overhead/host_driver/${build})
endforeach()
