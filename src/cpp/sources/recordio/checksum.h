#pragma once

// The checksum that `safeio pack` keeps in an image record's id2. From the top, that has:
//
//     16 bits  0xC5A1
//      8 bits  the version, 1
//      8 bits  the XOR of the header's and the labels' bytes, for readers of labels alone
//     32 bits  the CRC-32 of the whole payload
//
// Both sums leave id2 itself out.

#include "sources/recordio/image_record.h"

namespace safeio::recordio {

/// Whether id2 starts as a checksum of a known version does.
bool claims_checksum(uint64_t id2);

/// What id2 should be. The record must be whole.
uint64_t checksum_of(const ImageRecord& record);

/// Whether the header and the labels agree with id2. The image need not be there.
bool labels_agree(const ImageRecord& record);

}  // namespace safeio::recordio
