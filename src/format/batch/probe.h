// What the coordinator learns about an input before it cuts it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "format/batch/detect.h"
#include "format/files/format.h"
#include "model/batch.h"
#include "model/options.h"

namespace partload::format {

struct Probe {
  Input input;
  std::string detected;     // For Slice::detected; empty if only its reader may look at the input.
  std::string description;  // Empty if there is nothing to tell.
  uint64_t decoded_bytes = 0;  // An estimate.
  bool splittable = false;
};

// Reads the input's start, or its footer. Any thread may call it.
Probe ProbeInput(const Input& input, const Target& target, const Secrets& secrets,
                 const Patience& patience);

// Starts behind `done`, or at the start if that is null.
std::unique_ptr<Splitter> SplitInput(const Probe& probe, const Slice* done, const Secrets& secrets,
                                     const Patience& patience);

}  // namespace partload::format
