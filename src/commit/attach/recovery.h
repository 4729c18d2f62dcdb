// What to do next with one part of a decided commit, from the journal and what its server shows.
//
// A part waits under its staged name, which ClickHouse cannot parse. To attach it, we record the
// intent, rename it to its attach name N, and send ATTACH PART. The server renames N to
// attaching_N, then moves that into the table. Renames are atomic, so whoever moves the directory
// first wins: renaming it back to its staged name (a fence) defeats a request that is still on its
// way, and proves that the attempt put no rows in the table.
//
// It does not prove that Keeper has no record of the part. A Replicated server that loses Keeper in
// the middle of a commit gives the directory back, yet lists the part until it has checked it. If
// Keeper has the record, the server drops repeats until it has given the part up for lost.
#pragma once

#include "journal/job_log.h"

namespace partload::commit {

struct PartFacts {
  journal::PartState state = journal::PartState::kStaged;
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
  bool checking = false;  // The replica has parts that it has yet to compare with Keeper's.
  bool held = false;      // The replica has its rows.
};

enum class Step {
  kDone,     // It is attached.
  kAttach,   // Begin an attempt.
  kFence,    // Rename its directory back to the staged name, and look again.
  kWait,     // Look again when its ATTACH, or the replica's check, has ended.
  kRestore,  // Record the doubt, make the kept copy the staged one, and look again.
  kDiscard,  // It is attached, and the server refused this repeat: remove the directory.
  kRetract,  // The server dropped it as a repeat, but lacks it: record the doubt, and try later.
  kSearch,   // Only finding it on another replica can show that it is attached.
  kAsk,      // Nothing that partload can do would be sure. The operator must say.
};

Step NextStep(const PartFacts& facts);

}  // namespace partload::commit
