cmake_minimum_required(VERSION 3.22)
project(partload VERSION 0.1.0 LANGUAGES C CXX)

option(PARTLOAD_WERROR "Treat warnings as errors" OFF)
option(PARTLOAD_PRECOMPILE "Parse the standard headers once, for all folders" OFF)
option(PARTLOAD_TESTS "Define the unit tests" ON)

include(cmake/compiler.cmake)
include(cmake/libraries.cmake)
include(cmake/folder.cmake)

# From the bottom up. A folder may include only the folders that it names, and theirs.
partload_folder(base USES fmt::fmt Threads::Threads PkgConfig::xxhash simdjson::simdjson)
partload_folder(types HOT USES base cctz)
partload_folder(engine USES base ${CMAKE_DL_LIBS})
partload_folder(model USES base nlohmann_json::nlohmann_json PkgConfig::zstd PkgConfig::crypto)
partload_folder(transform USES model types engine)
partload_folder(cluster USES model CURL::libcurl)

partload_folder(source HOT USES model CURL::libcurl PkgConfig::zstd PkgConfig::isal PkgConfig::lzma
                PkgConfig::lz4 BZip2::BZip2 rdkafka::rdkafka PkgConfig::pcre2-8 PkgConfig::crypto
                PkgConfig::pugixml PkgConfig::archive cctz)
partload_folder(store USES cluster source PkgConfig::isal PkgConfig::httplib)
partload_folder(format HOT USES source transform engine PkgConfig::hwy PkgConfig::snappy
                simdjson::simdjson)
partload_folder(route HOT USES model types engine)
partload_folder(write HOT USES route PkgConfig::lz4 PkgConfig::zstd)
partload_folder(journal USES cluster SQLite::SQLite3)
partload_folder(commit USES journal store PkgConfig::zstd)
partload_folder(worker USES format write commit)
partload_folder(survey HOT USES worker)
partload_folder(executor USES worker)
partload_folder(placement USES write store cluster)
partload_folder(precheck USES placement executor)
partload_folder(job USES precheck survey)
partload_folder(run USES job PkgConfig::httplib)

partload_folder(sandbox USES cluster engine)
partload_folder(seatunnel USES run)

# The program carries the Spark driver that --master runs.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/executor/spark_driver.py)
file(READ src/executor/spark_driver.py spark_driver)
file(CONFIGURE OUTPUT generated/spark_driver.inc CONTENT "R\"py(@spark_driver@)py\"" @ONLY)
# And the Python package, for the sources that Spark reads.
file(GLOB python_modules CONFIGURE_DEPENDS python/partload/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${python_modules})
foreach(module ${python_modules})
  get_filename_component(module_name ${module} NAME)
  file(READ ${module} module_text)
  string(APPEND python_package "{\"${module_name}\", R\"py(${module_text})py\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/python_package.inc CONTENT "@python_package@" @ONLY)
target_include_directories(partload_executor PRIVATE ${PROJECT_BINARY_DIR}/generated)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(partload ${cli_sources})
target_include_directories(partload PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(partload PRIVATE partload_run partload_seatunnel partload_sandbox
                      PkgConfig::toml)
# The tarball and the wheel carry libraries there. RPATH, unlike RUNPATH, also finds theirs.
set_target_properties(partload PROPERTIES BUILD_RPATH "$ORIGIN/../lib/partload")
target_link_options(partload PRIVATE -Wl,--disable-new-dtags)
set_source_files_properties(src/base/version.cc PROPERTIES
                            COMPILE_DEFINITIONS PARTLOAD_VERSION="${PROJECT_VERSION}")

add_executable(reader_bench EXCLUDE_FROM_ALL bench/reader_bench.cc)
target_link_libraries(reader_bench PRIVATE partload_format)

if(CMAKE_BUILD_TYPE STREQUAL "Fuzz")
  file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzz.cc)
  foreach(source ${fuzzers})
    get_filename_component(fuzzer ${source} NAME_WE)
    add_executable(${fuzzer} ${source})
    target_link_libraries(${fuzzer} PRIVATE partload_format partload_seatunnel -fsanitize=fuzzer)
  endforeach()
endif()
