# The target `libraries`: Debian's libraries, compiled from the sources that tools/install-wasm
# fetches, and its header-only ones.

enable_language(C)
set(sources ${PROJECT_SOURCE_DIR}/.cache/wasm/sources)
set(headers ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${headers})

# Naming /usr/include itself would bring in this machine's C library.
foreach(library CLI fmt hwy nlohmann protozero)
  file(CREATE_LINK /usr/include/${library} ${headers}/${library} SYMBOLIC)
endforeach()

# Adds the files `names` of a library to the list `library_sources`.
macro(take_from folder suffix)
  set(names ${ARGN})
  list(TRANSFORM names REPLACE ".+" "${sources}/${folder}/\\0${suffix}")
  list(APPEND library_sources ${names})
endmacro()

take_from(zlib .c adler32 crc32 inffast inflate inftrees zutil)

take_from(libpng1.6 .c png pngerror pngget pngmem pngread pngrio pngrtran pngrutil pngset pngtrans)
file(STRINGS ${sources}/libpng1.6/scripts/pnglibconf.h.prebuilt settings REGEX "^#")
# Nothing is written or transformed in these ways, and these chunks say nothing of the pixels.
list(FILTER settings EXCLUDE REGEX
     "WRITE|SAVE_INT|SIMPLIFIED|PROGRESSIVE|QUANTIZE|BACKGROUND|ALPHA_MODE|INVERT|BGR|USER_TRANSFORM")
list(FILTER settings EXCLUDE REGEX "bKGD|hIST|oFFs|pCAL|pHYs|INCH|sCAL|sPLT|TXt|tEXt|tIME")
list(JOIN settings "\n" settings)
file(CONFIGURE OUTPUT ${headers}/pnglibconf.h CONTENT "${settings}\n")

take_from(libjpeg-turbo .c jaricom jcomapi jdapimin jdapistd jdarith jdatasrc jdcoefct jdcolor
          jddctmgr jdhuff jdinput jdmainct jdmarker jdmaster jdmerge jdphuff jdpostct jdsample jerror
          jidctflt jidctfst jidctint jidctred jmemmgr jmemnobs jquant1 jquant2 jsimd_none jutils)
block()
  set(JPEG_LIB_VERSION 62)
  set(BITS_IN_JSAMPLE 8)
  set(LIBJPEG_TURBO_VERSION_NUMBER 0)
  set(D_ARITH_CODING_SUPPORTED ON)
  set(MEM_SRCDST_SUPPORTED ON)
  set(INLINE inline)
  set(THREAD_LOCAL _Thread_local)
  set(SIZE_T 4)
  foreach(header jconfig.h jconfigint.h jversion.h)
    configure_file(${sources}/libjpeg-turbo/${header}.in ${headers}/${header})
  endforeach()
endblock()

# It is found before RE2's own.
configure_file(cmake/re2_logging.h ${headers}/util/logging.h COPYONLY)
take_from(re2/re2 .cc bitstate compile dfa nfa onepass parse perl_groups prog re2 regexp simplify
          stringpiece tostring unicode_casefold unicode_groups)
take_from(re2/util .cc rune strutil)

add_library(libraries STATIC ${library_sources})
target_include_directories(libraries SYSTEM PUBLIC
  ${headers} ${sources}/zlib ${sources}/libpng1.6 ${sources}/libjpeg-turbo ${sources}/re2)
target_compile_definitions(libraries PUBLIC FMT_HEADER_ONLY "FMT_STATIC_THOUSANDS_SEPARATOR=','")
target_compile_definitions(libraries PRIVATE DYNAMIC_CRC_TABLE)
target_compile_options(libraries PRIVATE -w)

# What ships with the engine: the terms of all that is compiled into it.
set(licences ${EMSCRIPTEN_ROOT_PATH}/LICENSE)
foreach(library zlib libpng1.6 libjpeg-turbo re2)
  list(APPEND licences ${sources}/${library}/debian/copyright)
endforeach()
foreach(package libhwy-dev libfmt-dev libcli11-dev libprotozero-dev nlohmann-json3-dev)
  list(APPEND licences /usr/share/doc/${package}/copyright)
endforeach()
execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${licences} ERROR_QUIET
                OUTPUT_FILE ${PROJECT_BINARY_DIR}/licenses.txt)
