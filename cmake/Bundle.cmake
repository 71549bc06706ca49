# Run at install time. Copies into the folder `libs` every shared library that `binding` needs
# besides the C and C++ runtimes. Debian's static ones cannot be linked into a shared object.

file(GET_RUNTIME_DEPENDENCIES MODULES ${binding} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+))\\.so")
file(MAKE_DIRECTORY ${libs}/licenses)
foreach(library IN LISTS needed)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} contents)
  file(COPY_FILE ${contents} ${libs}/${name})
endforeach()

# Of those libraries, and of the ones that are compiled in.
foreach(package libjpeg62-turbo libjpeg-turbo8 libpng-dev zlib1g-dev libre2-dev libhwy-dev
                libfmt-dev libcli11-dev libprotozero-dev nlohmann-json3-dev libgif-dev libwebp-dev
                libstb-dev libunistring-dev libfarmhash-dev libhighwayhash-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${libs}/licenses/${package}.txt)
  endif()
endforeach()
# Debian's notice for libunistring only refers to these.
file(GLOB terms /usr/share/common-licenses/GPL-3 /usr/share/common-licenses/LGPL-3)
file(COPY ${terms} DESTINATION ${libs}/licenses)
