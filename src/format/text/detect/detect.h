// Works out how a CSV, TSV or JSON input is written.
#pragma once

#include <string>

#include "format/target.h"
#include "format/text/text_format.h"
#include "source/byte_stream.h"
#include "source/folder_columns.h"

namespace partload::format {

// Looks at the start of an input, usually 64 KiB of it, and consumes nothing. `target.options`
// override what it finds. `label` is for messages, and its extension breaks ties. Throws
// kBadInput if it is not text, kCheck if its columns are not the table's, and kUsage for a bad
// option. For a target without columns it names them by the header, or else c1, c2 and so on.
TextFormat DetectText(source::PeekStream& input, const std::string& label, const Target& target,
                      const source::Constants& constants = {});

}  // namespace partload::format
