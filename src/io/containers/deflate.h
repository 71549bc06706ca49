// The compression of zip archives, gzip files and HDF5 chunks.
#pragma once

#include "core/base/bytes.h"

namespace trueshape {

enum class Framing : uint8_t { kRaw, kZlib, kGzip };

// Refuses to go on if `packed_size` bytes of `file` claim to unpack to an implausible `size`.
void refuse_decompression_bomb(const Bytes& file, uint64_t packed_size, uint64_t size);

// Unpacks to at most `capacity` bytes, aligned for any element type and named as `packed` is.
Bytes inflate(const Bytes& packed, uint64_t capacity, Framing framing);

bool has_gzip_signature(const Bytes& file);
Bytes gunzip(const Bytes& file);

// The CRC-32 of zip and PNG. To continue one, pass it as `so_far`.
uint32_t zip_crc(std::string_view bytes, uint32_t so_far = 0);

}  // namespace trueshape
