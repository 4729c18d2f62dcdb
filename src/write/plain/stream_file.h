// One stream of a wide part: NAME.bin with its frames, and NAME.mrk2 with a mark for each granule.
#pragma once

#include <string>
#include <string_view>

#include "types/buffer.h"
#include "write/plain/frame_file.h"
#include "write/plain/part_folder.h"

namespace partload::write {

class StreamFile {
 public:
  // See FrameWriter for `words`.
  StreamFile(PartFolder& folder, std::string name, bool words = false);

  // Starts a granule of that many of the table's rows.
  void Mark(uint64_t rows);
  void Append(std::string_view bytes);
  // Ends with a mark of no rows, which is where the last key of the primary index points.
  void Finish();

 private:
  void WritePending();

  PartFolder& folder_;
  const std::string name_;
  FrameWriter framer_;
  FrameFile data_;
  types::Bytes pending_;  // Too little for a frame.
  std::string marks_;
};

}  // namespace partload::write
