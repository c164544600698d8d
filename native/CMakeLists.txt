cmake_minimum_required(VERSION 3.26)
project(degenbench LANGUAGES C)

# The C core needs POSIX. Windows gets the Python twins in its place.
if(WIN32)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)
find_package(Threads REQUIRED)

# Kernels name their instruction sets by attribute, so every file takes the same flags.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI ${sources})
set_target_properties(_core PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_compile_definitions(_core PRIVATE _FILE_OFFSET_BITS=64)
target_compile_options(_core PRIVATE -O3 -fno-plt -Wall -Wextra)
target_include_directories(_core PRIVATE src)
target_link_libraries(_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS _core DESTINATION degenbench_native)
