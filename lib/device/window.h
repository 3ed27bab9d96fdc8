/* Sizes the window: the part of the guest's address space where the firmware maps 64-bit BARs. */
#pragma once

#include "device/assign.h"

/* The size in bytes that these devices need, as a power of two. 0 if the firmware's default of 32
 * GiB is enough. */
uint64_t window_size(struct assignment assignment);

/* How many physical address bits a guest needs for its RAM and that window. */
int window_address_bits(uint64_t window, uint64_t ram);
