#pragma once

#include "shardwell/os/detail/locks.hpp"
