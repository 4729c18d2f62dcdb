// What kind of file an input is.
#pragma once

#include <string_view>

#include "format/files/detected.h"
#include "format/target.h"
#include "model/batch.h"
#include "source/decoded_stream.h"

namespace partload::format {

// Goes by content, and consumes nothing. `stream` stands at the start of `input`.
Detected Detect(source::DecodedStream& stream, const Input& input, const Target& target);

// Whether a worker with several threads reads this input about as fast as several workers would.
// Not so for one that comes over the network, or that takes one thread long to decode.
bool SuitsThreads(const Input& input, const ReadOptions& options);

// Throws kUsage unless `name` is empty, or a --format that can be read.
void CheckFormatName(std::string_view name);

}  // namespace partload::format
