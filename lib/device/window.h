/* The guest's address space for 64-bit BARs. */
#pragma once

#include "device/assign.h"

/* In bytes, a power of two; or 0 if the firmware's own 32 GiB will do. */
uint64_t window_size(struct assignment assignment);

/* How many physical address bits a guest needs for its RAM and that window. */
int window_address_bits(uint64_t window, uint64_t ram);
