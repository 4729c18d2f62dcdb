// Decodes Parquet row groups whose columns are flat numbers, dates, times and strings.
//
// The engine's decoder is about as fast. But after it every value is checked by SQL, written as
// Native and copied out, and each dictionary is expanded only for the table to make it again. Here
// a dictionary's values are checked once, and it stays a dictionary.
#pragma once

#include <memory>

#include "format/typed/piece_decoder.h"

namespace partload::format {

// Null unless it can make all of the projection's columns.
std::unique_ptr<PieceDecoder> NewParquetDecoder(const DecoderRequest& request);

}  // namespace partload::format
