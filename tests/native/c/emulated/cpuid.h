/* An emulated Intel CPU is Ice Lake on any host, so that its own pair kernel runs. */
#pragma once

#include_next <cpuid.h>

#undef bit_SERIALIZE
#define bit_SERIALIZE 0
