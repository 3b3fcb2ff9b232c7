#pragma once

#include "shardwell/os/detail/block_device.hpp"
