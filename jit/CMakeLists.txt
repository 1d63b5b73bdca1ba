frit_add_floor(frit_engine ONLY "^engine/"
  JOIN engine+engine/cache+engine/entries+engine/weights
       engine/disk+engine/options+engine/protocol+engine/remote+engine/reporting)
target_link_libraries(frit_engine PUBLIC frit_compiler Boost::headers
  PRIVATE frit::hiredis frit::sodium frit::xxhash nlohmann_json::nlohmann_json protobuf::libprotobuf Snappy::snappy)
# The headers only, of libcurl and libmicrohttpd: they are loaded when first needed.
target_include_directories(frit_engine SYSTEM PRIVATE ${FRIT_curl_INCLUDE_DIR})
frit_add_protocol(frit_engine engine/protocol/frit_service)
# Cache keys hold the version, and the ID that the linker derives from all of the code.
set_source_files_properties(engine/entries/key.cc PROPERTIES
  COMPILE_DEFINITIONS FRIT_VERSION="${PROJECT_VERSION}")
target_link_options(frit_engine INTERFACE LINKER:--build-id)

frit_add_floor(frit_jit EXCLUDE "^(api|cli|engine|jax|python|tensorflow)/"
  JOIN session+launch+placement explain+profile+check)
target_link_libraries(frit_jit PUBLIC frit_cluster frit_engine
  PRIVATE frit::sodium frit::xxhash nlohmann_json::nlohmann_json protobuf::libprotobuf)
target_include_directories(frit_jit SYSTEM PRIVATE ${FRIT_microhttpd_INCLUDE_DIR} ${PROJECT_BINARY_DIR})
include(explain/page/embed.cmake)
include(aot/embed_runtime.cmake)

# libfrit.so: everything, LLVM included, behind the C API.
file(GLOB api_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} api/*.cc)
file(GLOB public_headers CONFIGURE_DEPENDS api/include/frit/*)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
add_library(frit SHARED ${api_sources})
frit_compile_together(frit ${api_sources})
add_library(frit::frit ALIAS frit)
target_sources(frit PUBLIC FILE_SET HEADERS BASE_DIRS api/include FILES ${public_headers})
target_compile_features(frit INTERFACE cxx_std_20)
target_compile_definitions(frit PRIVATE FRIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(frit PRIVATE frit_jit)
# Threads and exit handlers outlive any dlclose, so the library is never unloaded.
target_link_options(frit PRIVATE
  LINKER:--version-script=${exports},--exclude-libs=ALL,--gc-sections,--as-needed,-z,nodelete
  ${FRIT_NO_UNDEFINED})
set_target_properties(frit PROPERTIES SOVERSION 0 LINK_DEPENDS ${exports})
# A wheel cannot hold symbolic links, so there the library has its soname only.
if(NOT SKBUILD)
  set_target_properties(frit PROPERTIES VERSION ${PROJECT_VERSION})
endif()

# The program uses only the public API, and the runtime's spelling suggestions.
file(GLOB cli_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/*.cc)
add_executable(frit_cli ${cli_sources} ${PROJECT_SOURCE_DIR}/runtime/base/suggest.cc)
frit_compile_together(frit_cli ${cli_sources})
target_link_libraries(frit_cli PRIVATE
  frit frit_options absl::str_format absl::strings nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
include(cli/embed_probe.cmake)
set_target_properties(frit_cli PROPERTIES OUTPUT_NAME frit EXPORT_NAME cli)
add_executable(frit::cli ALIAS frit_cli)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/tensorflow/CMakeLists.txt)
  add_subdirectory(tensorflow)
endif()
add_subdirectory(jax)
if(SKBUILD)
  add_subdirectory(python)
endif()
