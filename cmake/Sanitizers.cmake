# One instrumented build for the tests and the fuzzer. Optimising instrumented code would double the
# time that CI spends on it, so only the kernels are optimised, and with fewer checks.

# The standard library checks itself with _GLIBCXX_ASSERTIONS, and its branches guide no fuzzer.
set(unchecked ${PROJECT_BINARY_DIR}/unchecked.txt)
set(uncounted ${PROJECT_BINARY_DIR}/uncounted.txt)
file(CONFIGURE OUTPUT ${unchecked} CONTENT "[undefined]\nsrc:/usr/*\n")
file(CONFIGURE OUTPUT ${uncounted} CONTENT "src:/usr/*\n")

add_compile_options(-gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all
                    -fsanitize-ignorelist=${unchecked}
                    -fsanitize=fuzzer-no-link -fsanitize-coverage-ignorelist=${uncounted})
# Relocating the sanitizers' tables would slow every start.
add_link_options(-fsanitize=address,undefined -no-pie)

# Clang raises this inside libstdc++ 12's own stable_sort.
add_compile_options(-Wno-deprecated-declarations)

# As with g++, the baseline is scalar code. Highway's emulated vectors lose infinities in reductions.
list(APPEND TRUESHAPE_KERNEL_OPTIONS -DHWY_BROKEN_EMU128=1)
# AddressSanitizer sees a stray pointer as soon as it is used.
list(APPEND TRUESHAPE_KERNEL_OPTIONS -O1 -fsanitize-address-outline-instrumentation
     -fno-sanitize=fuzzer-no-link,null,alignment,pointer-overflow,bounds,object-size
     -fno-sanitize-address-use-after-scope -Wno-unused-command-line-argument -Wno-pass-failed)
