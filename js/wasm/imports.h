#pragma once

// imports.js defines these.
extern "C" void announce_end(int status);
extern "C" int run_guarded(void* call);
