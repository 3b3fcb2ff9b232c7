// All that libshardwell_isal offers of ISA-L's interface. It has no CRCs and no compression.

#ifndef SHARDWELL_ISAL_H
#define SHARDWELL_ISAL_H

#include "isa-l/erasure_code.h"
#include "isa-l/gf_vect_mul.h"
#include "isa-l/raid.h"

// This file hides ISA-L's own, from which a program may also expect CRCs, deflate and the version.
// Left undeclared, a function such as crc64_ecma_refl would compile, and lose half of its result.
#ifdef __has_include_next
#pragma GCC system_header  // -Wpedantic objects to #include_next elsewhere.
#if __has_include_next(<isa-l.h>)
#include_next <isa-l.h>
#endif
#endif

#endif
