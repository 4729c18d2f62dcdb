// The framing of Arrow's IPC formats.
#pragma once

#include "base/file.h"
#include "format/typed/bundle.h"
#include "source/byte_stream.h"

namespace partload::format {

// Gives each record batch of one or more streams in a row. Throws kBadInput if a stream lacks its
// end marker, since a writer that dies leaves whole batches behind.
void SplitArrowStream(source::PeekStream& input, const PieceSink& sink);

// Marks the date64 columns of an Arrow file or stream as durations. The engine wraps such dates
// into 32 bits, but reads durations as they are: as milliseconds.
void RelabelArrowDates(const File& file, bool stream);

}  // namespace partload::format
