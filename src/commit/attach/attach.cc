#include "commit/attach/attach.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "cluster/codes.h"
#include "commit/attach/names.h"
#include "commit/attach/server_parts.h"
#include "model/definition.h"

namespace partload::commit {
namespace {

// Parts share their round trips to the node and their syncs in groups of up to this many.
constexpr size_t kGroupSize = 64;

bool IsAttached(const journal::PartRecord& record) {
  return record.state == journal::PartState::kAttached;
}

class Attacher {
 public:
  Attacher(const Target& target, AttachOptions options)
      : target_(target),
        limit_(options.pace ? PartLimit::Of(target.table, target.replica) : PartLimit{}),
        settled_(options.fresh) {}

  // Attaches the next group, and returns whether there was one.
  bool Advance(std::span<journal::PartRecord> parts) {
    if (!settled_) Confirm(Settle(target_, parts));
    settled_ = true;
    const auto first = std::ranges::find_if_not(parts, IsAttached);
    if (first == parts.end()) return false;
    std::span<journal::PartRecord> group(first, std::find_if(first, parts.end(), IsAttached));
    group = group.first(std::min(group.size(), kGroupSize));
    const ServerParts before = WaitForRoom(group);
    group = group.first(std::min(before.Room(group, limit_), CountDistinct(group)));

    settled_ = false;
    RecordIntent(group, before);
    Name(group);
    for (journal::PartRecord& record : group) Send(record);
    Finish(group);
    settled_ = true;
    return true;
  }

 private:
  ServerParts ListServerParts(std::span<const journal::PartRecord> parts) {
    return ServerParts(target_.server.ListParts(PartitionsOf(parts)));
  }

  ServerParts WaitForRoom(std::span<const journal::PartRecord> group) {
    const Duration start = target_.clock.Uptime();
    for (int round = 0;; ++round) {
      ServerParts listed = ListServerParts(group);
      if (listed.Room(group, limit_) > 0) return listed;
      const std::string crowded =
          fmt::format("partition {} on {} has {} parts or more", group[0].part.partition_id,
                      target_.replica.endpoint, limit_.parts);
      if (target_.clock.Uptime() - start > target_.patience.timeout) {
        throw Error(ErrorKind::kTemporary, crowded + ", and more would hinder other INSERTs",
                    "let its merges catch up, then run the same command again");
      }
      if (round == 0) target_.notify(crowded + "; waiting for merges");
      target_.clock.Sleep(Duration(500));
    }
  }

  // Looking for a part on another replica must not find its twin, so twins go in different groups.
  size_t CountDistinct(std::span<const journal::PartRecord> group) const {
    if (!target_.table.replicated()) return group.size();
    std::set<std::pair<std::string, uint64_t>> seen;
    for (const journal::PartRecord& record : group) {
      if (!seen.emplace(record.part.partition_id, record.part.rows).second) break;
    }
    return seen.size();
  }

  void RecordIntent(std::span<journal::PartRecord> group, const ServerParts& before) {
    const int64_t log_index = target_.table.replicated() ? target_.server.State().log_index : 0;
    for (journal::PartRecord& record : group) {
      record.state = journal::PartState::kIntent;
      record.n = FreshNumber(record.part, record.n);
      if (record.doubted) continue;
      record.sent = target_.clock.UnixSeconds();
      record.dedup_clock = log_index;
      record.last_block = before.LastBlock(record.part.partition_id);
    }
    target_.log.Save({group.begin(), group.end()});
    Failpoint("attach.intent");
  }

  void Mark(std::span<const journal::PartRecord> group) {
    std::vector<std::string> names;
    for (const journal::PartRecord& record : group) names.push_back(KeptName(record.part));
    target_.server.MakeEmpty(names);
  }

  void Name(std::span<const journal::PartRecord> group) {
    std::vector<Server::Move> copies;
    std::vector<Server::Move> renames;
    for (const journal::PartRecord& record : group) {
      copies.push_back({record.part.name, KeptName(record.part)});
      renames.push_back({record.part.name, AttachName(record.part, record.n)});
    }
    if (target_.table.replicated()) {
      target_.server.Link(copies);
    } else {
      Mark(group);
    }
    const std::vector<bool> moved = target_.server.Rename(renames);
    Failpoint("attach.renamed");
    std::vector<journal::PartRecord> missed;
    for (size_t i = 0; i < group.size(); ++i) {
      if (!moved[i]) missed.push_back(group[i]);
    }
    if (missed.empty()) return;
    // We never named these, so their absence must not be read as an attach.
    for (journal::PartRecord& record : missed) {
      if (!record.doubted) record.state = journal::PartState::kStaged;
    }
    target_.log.Save(missed);
    throw Error(ErrorKind::kTemporary, fmt::format("{} is not in {}", missed[0].part.name,
                                                   "detached/ on " + target_.replica.host));
  }

  void Send(journal::PartRecord& record) {
    try {
      target_.server.AttachPart(AttachName(record.part, record.n), QueryId(record.part));
    } catch (const Error& error) {
      if (error.server_code() == cluster::kUnknownStatusOfInsert) {
        record.doubted = true;
        target_.log.Save({record});
      }
      // Settling comes first in the next try, which makes any failure safe to retry. Even a plain
      // refusal may pass: somebody's ATTACH PARTITION may have taken the part just before us.
      if (error.kind() == ErrorKind::kOutcomeUnknown) throw error.As(ErrorKind::kTemporary);
      if (error.kind() != ErrorKind::kOther || !refused_.insert(record.seq).second) throw;
      throw error.As(ErrorKind::kTemporary);
    }
    Failpoint("attach.replied");
    target_.attached(1);
    if (!target_.table.replicated()) return;
    // The reply is the only proof.
    record.state = journal::PartState::kAttached;
    target_.log.Save({record});
  }

  void Finish(std::span<journal::PartRecord> group) {
    target_.server.Sync();
    Failpoint("attach.synced");
    // A Replicated table drops a duplicate without a word, and leaves its directory.
    if (target_.table.replicated()) Settle(target_, group);
    Confirm({group.begin(), group.end()});
    for (journal::PartRecord& record : group) record.state = journal::PartState::kAttached;
    target_.log.Save({group.begin(), group.end()});
    Failpoint("attach.recorded");
  }

  void Confirm(const std::vector<journal::PartRecord>& attached) {
    if (attached.empty()) return;
    const ServerParts listed = ListServerParts(attached);
    if (const std::optional<journal::PartRecord> doubled = listed.FirstDoubled(attached)) {
      target_.log.AddMismatch(fmt::format("{} shows the part {} twice, in partition {}",
                                          target_.replica.endpoint, doubled->part.name,
                                          doubled->part.partition_id));
    }
    const std::optional<journal::PartRecord> missing = listed.FirstMissing(attached);
    // A TTL may have dropped a part, long before a resume looks for it.
    constexpr int64_t kRecentSeconds = 60;
    if (!missing || (MergesDropRows(target_.table) &&
                     target_.clock.UnixSeconds() - missing->sent > kRecentSeconds)) {
      return;
    }
    target_.log.AddMismatch(fmt::format(
        "{} does not show the part {}, of {}, in partition {}", target_.replica.endpoint,
        missing->part.name, FormatCount(missing->part.rows, "row"), missing->part.partition_id));
  }

  const Target& target_;
  const PartLimit limit_;
  bool settled_;
  std::set<int64_t> refused_;
};

// Memory may be ahead of the journal after a failure, or behind it. The journal is right.
void Reload(const journal::PartLog& log, std::vector<journal::PartRecord>& parts) {
  const std::vector<journal::PartRecord> recorded = log.Parts();
  for (journal::PartRecord& record : parts) {
    const auto found =
        std::ranges::lower_bound(recorded, record.seq, {}, &journal::PartRecord::seq);
    PARTLOAD_CHECK(found != recorded.end() && found->seq == record.seq);
    record = *found;
  }
}

}  // namespace

void Attach(const Target& target, std::vector<journal::PartRecord>& parts, AttachOptions options) {
  Attacher attacher(target, options);
  bool more = !parts.empty();
  const auto advance = [&] {
    try {
      more = attacher.Advance(parts);
    } catch (const Error&) {
      Reload(target.log, parts);
      throw;
    }
  };
  try {
    while (more) {
      Retry({.retries = target.patience.retries, .clock = &target.clock},
            "attach on " + target.replica.endpoint, target.notify, advance);
    }
  } catch (const Error&) {
    const InterruptShield shield;
    try {
      FenceNamed(target, parts);
    } catch (const Error& also) {
      target.notify("the next run will tidy detached/: " + also.message());
    }
    throw;
  }
}

}  // namespace partload::commit
