#pragma once

// Optional, for shorter builds. Define SHARDWELL_SEPARATE_S3 for a whole program and include this
// in exactly one of its source files: the S3 device is then compiled there and nowhere else.

#include "shardwell/device/s3.hpp"

#ifdef SHARDWELL_SEPARATE_S3
#include "shardwell/impl/s3.hpp"
#endif
