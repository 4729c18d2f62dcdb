// The framing of Arrow's IPC formats.
#pragma once

#include "base/file.h"
#include "read/byte_stream.h"
#include "read/typed/bundle.h"

namespace partload::read {

// Gives each record batch of one or more streams in a row. Throws kBadInput if a stream lacks its
// end marker, since a writer that dies leaves whole batches behind.
void SplitArrowStream(PeekStream& input, const PieceSink& sink);

// Marks the date64 columns of an Arrow file or stream as durations. The engine wraps such dates
// into 32 bits, but reads durations as they are: as milliseconds.
void RelabelArrowDates(const File& file, bool stream);

}  // namespace partload::read
