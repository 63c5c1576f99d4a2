// Delays of known length, for the selftest.
#pragma once

#include <cstdint>

// Both read the clock at each end, which also keeps them from overlapping with their caller's work.
void spin_delay(int64_t nanoseconds);
void work_delay(int64_t steps);
