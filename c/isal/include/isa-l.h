// All that libshardwell_isal offers of ISA-L's interface. It has no CRCs and no compression.

#ifndef SHARDWELL_ISAL_H
#define SHARDWELL_ISAL_H

#include "isa-l/erasure_code.h"
#include "isa-l/gf_vect_mul.h"
#include "isa-l/raid.h"

#endif
