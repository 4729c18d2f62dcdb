# The libraries that scripts/setup installs.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(BZip2 REQUIRED)
find_package(CURL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
foreach(name archive crypto hwy isal lz4 lzma pcre2-8 xxhash zstd)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET lib${name})
endforeach()
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml)
pkg_check_modules(snappy REQUIRED IMPORTED_TARGET snappy)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/fetch-librdkafka)
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-librdkafka COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE rdkafka_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
pkg_check_modules(rdkafka_needs REQUIRED IMPORTED_TARGET
                  libcrypto libcurl liblz4 libsasl2 libssl libzstd zlib)
add_library(rdkafka::rdkafka STATIC IMPORTED)
set_target_properties(rdkafka::rdkafka PROPERTIES
                      IMPORTED_LOCATION ${rdkafka_folder}/librdkafka.a
                      INTERFACE_INCLUDE_DIRECTORIES ${rdkafka_folder}/include
                      INTERFACE_LINK_LIBRARIES "PkgConfig::rdkafka_needs;${CMAKE_DL_LIBS}")

if(PARTLOAD_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
  add_custom_target(unit_tests)
  add_library(sanitizer_hooks OBJECT EXCLUDE_FROM_ALL cmake/sanitizer_hooks.cc)
  target_compile_options(sanitizer_hooks PRIVATE -O2 -fno-sanitize=all)
endif()
