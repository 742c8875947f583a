cmake_minimum_required(VERSION 3.25)
project(nodemark VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(NODEMARK_SANITIZE "" CACHE STRING "Value for -fsanitize=; links dynamically")
option(NODEMARK_WERROR "Treat compiler warnings as errors" OFF)
option(NODEMARK_TESTS "Configure the unit tests" OFF)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections
                    -fdata-sections -fstack-protector-strong)
# Asio then takes coroutine frames from operator new, which is quicker than aligned_alloc.
add_compile_definitions(BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC BOOST_ASIO_DISABLE_BOOST_ALIGN)
# It keeps only two spare frames by default, and a request is a dozen coroutines deep.
add_compile_definitions(BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE=8)
# g++ 12 misreads Asio's coroutine allocator whenever it happens to inline it.
add_compile_options(-Wno-mismatched-new-delete)
if(NODEMARK_WERROR)
  add_compile_options(-Werror)
endif()
if(NODEMARK_SANITIZE)
  add_compile_options(-fsanitize=${NODEMARK_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${NODEMARK_SANITIZE})
  # clang 14 cannot compile a coroutine with this one check.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
endif()

set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
set(OPENSSL_USE_STATIC_LIBS ON)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
foreach(library boost_json boost_url boost_container re2 yaml pugixml absl_time
                absl_time_zone absl_strings absl_strings_internal absl_raw_logging_internal
                absl_throw_delegate absl_int128 csv)
  find_library(${library}_ARCHIVE ${library} REQUIRED)
endforeach()

# One library for each folder of src/, linked to the folders that it may use.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_layer(base ${boost_json_ARCHIVE} ${boost_container_ARCHIVE} ${yaml_ARCHIVE} OpenSSL::Crypto
          ${absl_time_ARCHIVE} ${absl_time_zone_ARCHIVE} ${absl_strings_ARCHIVE}
          ${absl_strings_internal_ARCHIVE} ${absl_raw_logging_internal_ARCHIVE}
          ${absl_throw_delegate_ARCHIVE} ${absl_int128_ARCHIVE} Threads::Threads)
add_layer(model base ${re2_ARCHIVE})
add_layer(plan model)
add_layer(fleet plan)
add_layer(formats model ${csv_ARCHIVE})
add_layer(net base OpenSSL::SSL ${boost_url_ARCHIVE})
add_layer(kube model net)
add_layer(cloud model net ${pugixml_ARCHIVE})
add_layer(webhook plan kube)
add_layer(control fleet formats kube webhook)
add_layer(notices control cloud)
add_layer(cli notices)
# The program's own pages are most of an agent's memory, so code that is not hot is kept small.
foreach(layer cli cloud control formats net notices webhook)
  target_compile_options(${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
set_source_files_properties(src/base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS NODEMARK_VERSION="${PROJECT_VERSION}")

add_executable(nodemark src/main.cpp)
target_link_libraries(nodemark cli)
if(NOT NODEMARK_SANITIZE)
  target_link_options(nodemark PRIVATE -static -Wl,--gc-sections)
endif()

include(cmake/install.cmake)

if(NODEMARK_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
