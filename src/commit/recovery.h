// What to do next with one part of a decided commit, from the journal and what its server shows.
//
// A part waits under its staged name, which ClickHouse cannot parse. To attach it, we record the
// intent, rename it to its attach name N, and send ATTACH PART. The server renames N to
// attaching_N, then moves that into the table. Renames are atomic, so whoever moves the directory
// first wins: renaming it back to its staged name (a fence) defeats a request that is still on its
// way, and proves that the attempt attached nothing.
#pragma once

namespace partload::commit {

// Stored as numbers.
enum class PartState {
  kStaged = 0,    // No ATTACH has been sent.
  kIntent = 1,    // One may have been.
  kAttached = 2,  // Recorded as done.
};

struct PartFacts {
  PartState state = PartState::kStaged;
  bool doubted = false;  // An earlier attempt took its directory, and may have committed.

  // Its directories in detached/.
  bool staged = false;
  bool named = false;      // N.
  bool attaching = false;  // attaching_N.
  bool set_aside = false;  // N under another prefix, such as broken_.
  bool kept = false;       // Made just before N; for a Replicated table, a hard-linked copy.

  bool running = false;  // Its ATTACH is.
  bool replicated = false;
  // The server would drop a second ATTACH of the same files, and still remembers the first.
  bool deduplicates = false;
};

enum class Step {
  kDone,     // It is attached.
  kAttach,   // Begin an attempt.
  kFence,    // Rename its directory back to the staged name, and look again.
  kWait,     // Look again when its ATTACH has ended.
  kRestore,  // Record the doubt, make the kept copy the staged one, and look again.
  kDiscard,  // It is attached, and the server refused this repeat: remove the directory.
  kSearch,   // Only finding it on another replica can show that it is attached.
  kAsk,      // Nothing that partload can do would be sure. The operator must say.
};

Step NextStep(const PartFacts& facts);

}  // namespace partload::commit
