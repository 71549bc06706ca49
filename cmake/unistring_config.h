// The config.h of libunistring in the WebAssembly build: the few macros that its sources for UTF-8
// and letter case expect from the configure script.
#pragma once

#define HAVE_INLINE 1
#define IN_LIBUNISTRING 1
#define _GL_ATTRIBUTE_FALLTHROUGH __attribute__((fallthrough))
#define _GL_ATTRIBUTE_MAYBE_UNUSED __attribute__((unused))
#define _GL_UNUSED __attribute__((unused))
