// What to do next with one part that waits in a staging table, from the journal and its server.
//
// A plain MergeTree takes the part with MOVE PARTITION, which adds it to the table and then removes
// it from the staging table. Only a crash stops the server between the two. A request that is still
// on its way is defeated by renaming the staging table, which is done before looking.
//
// A Replicated table takes it with ATTACH PARTITION FROM, and we drop it from the staging table
// afterwards. The server drops a repeat while it remembers the first. If Keeper recorded a commit
// that the replica gave up on, the replica takes the part from the staging table again by itself.
// So that table keeps its name, and its part, until the replica has caught up with Keeper.
#pragma once

namespace partload::commit {

struct MoveFacts {
  bool replicated = false;
  bool recorded = false;  // The journal says that it is in the table.
  bool tried = false;     // A statement for it may have been sent.
  bool accepted = false;  // The last one was sent just now, and got a good reply.

  bool has_table = false;  // Its staging table exists,
  bool staged = false;     // and has the part.

  // A statement for it is running, or the replica has not caught up with Keeper.
  bool busy = false;
  bool held = false;    // The table has a part with its UUID.
  bool hidden = false;  // The table has merged or mutated rows that are new enough to be its.

  bool restarted = false;     // Plain: the server may have restarted since the statement.
  bool deduplicates = false;  // Replicated: the server is sure to drop a repeat.
  bool lost_parts = false;    // Replicated: the table has given up some part for lost.
};

enum class MoveStep {
  kDone,  // It is in the table.
  kDrop,  // It is in the table: record that, and remove it from the staging table.
  kSend,  // Send its statement.
  kWait,  // Look again.
  kAsk,   // Nothing that partload can do would be sure. The operator must say.
};

MoveStep NextMoveStep(const MoveFacts& facts);

}  // namespace partload::commit
