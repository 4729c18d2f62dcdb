#include "commit/attach/settle.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/quote.h"
#include "commit/attach/names.h"
#include "commit/attach/server_parts.h"
#include "commit/dedup.h"
#include "commit/unsettled.h"
#include "model/release.h"

namespace partload::commit {
namespace {

struct Sighting {
  PartPlaces where;
  PartFacts facts;
};

// Adds what only a Replicated table's server can say, for the parts whose step depends on it.
void AskReplica(const Target& target, std::span<const journal::PartRecord> parts,
                std::vector<Sighting>& sightings) {
  std::optional<cluster::ReplicaState> state;
  std::optional<ServerParts> listed;
  for (size_t i = 0; i < parts.size(); ++i) {
    const journal::PartRecord& record = parts[i];
    PartFacts& facts = sightings[i].facts;
    const bool left_behind = facts.staged || !sightings[i].where.Renamed().empty();
    const bool refused = record.state == journal::PartState::kAttached && left_behind;
    const bool failed =
        record.state == journal::PartState::kIntent && !facts.named && !facts.running;
    if (!refused && !failed) continue;
    if (!state) state = target.server.State();
    facts.checking = state->checking;
    // Without a UUID, a different part with the same rows would count as the same.
    facts.deduplicates = !record.part.uuid.empty() &&
                         Release::Of(target.replica.version) >= Release{23, 8} &&
                         WindowCovers(target.table, target.replica, record, state->log_index,
                                      target.clock.UnixSeconds());
    if (!listed) {
      listed.emplace(target.server.ListParts(PartitionsOf(parts)));
    }
    // A merge can hide a part, but only a dropped repeat gives reason to think that one has.
    facts.held = listed->Holds(record, refused && record.doubted && !state->lacks_parts);
  }
}

// A listing can miss a directory that is being renamed, and a query can start or end at any
// moment. So it lists on both sides of the question, and gives nothing if the two differ.
std::optional<std::vector<Sighting>> Look(const Target& target,
                                          std::span<const journal::PartRecord> parts) {
  const Listing before(target.server.List());
  std::vector<Sighting> sightings;
  sightings.reserve(parts.size());
  for (const journal::PartRecord& record : parts) {
    const PartPlaces where = before.Find(record.part);
    const bool in_flight = record.state == journal::PartState::kIntent && where.named.empty();
    sightings.push_back({where,
                         {.state = record.state,
                          .doubted = record.doubted,
                          .staged = where.staged,
                          .named = !where.named.empty(),
                          .attaching = !where.attaching.empty(),
                          .set_aside = !where.set_aside.empty(),
                          .kept = where.kept,
                          .running = in_flight && target.server.IsRunning(QueryId(record.part)),
                          .replicated = target.table.replicated()}});
  }
  if (target.table.replicated()) AskReplica(target, parts, sightings);
  const Listing after(target.server.List());
  for (size_t i = 0; i < parts.size(); ++i) {
    if (after.Find(parts[i].part) != sightings[i].where) return std::nullopt;
  }
  return sightings;
}

std::string WhyAsk(const Sighting& sighting) {
  if (!sighting.where.staged && sighting.where.Renamed().empty()) {
    return "something other than partload removed it from detached/";
  }
  return sighting.facts.state == journal::PartState::kAttached
             ? "the server accepted it and left it in detached/, as it does with a duplicate"
             : "it is in detached/ under two names";
}

Error UnsettledPart(const Target& target, const journal::PartRecord& record,
                    const std::string& cause) {
  return Unsettled(target.log.id(), target.replica, record.part, cause,
                   fmt::format("once the replicas agree, look for its rows, starting from\n"
                               "  SELECT name, rows, active FROM system.parts WHERE database = {} "
                               "AND table = {} AND partition_id = {} AND max_block_number > {}",
                               SqlString(target.replica.database), SqlString(target.table.name),
                               SqlString(record.part.partition_id), record.last_block));
}

// Takes one step for each part, and returns whether all are settled.
bool TakeSteps(const Target& target, std::span<journal::PartRecord> parts,
               const std::vector<Sighting>& sightings, std::vector<journal::PartRecord>& attached) {
  std::vector<Server::Move> fences;
  std::vector<journal::PartRecord*> done;
  bool settled = true;
  for (size_t i = 0; i < parts.size(); ++i) {
    journal::PartRecord& record = parts[i];
    const PartPlaces& where = sightings[i].where;
    switch (NextStep(sightings[i].facts)) {
      case Step::kAttach:
        // A plain table's directory outranks the journal.
        if (record.state == journal::PartState::kAttached)
          record.state = journal::PartState::kIntent;
        break;
      case Step::kFence:
        fences.push_back({where.Renamed(), record.part.name});
        [[fallthrough]];
      case Step::kWait:
        settled = false;
        break;
      case Step::kRestore:
        record.doubted = true;
        target.log.Save({record});
        target.server.Link({{KeptName(record.part), record.part.name}});
        settled = false;
        break;
      case Step::kDiscard:
        target.server.Remove({where.staged ? record.part.name : where.Renamed()});
        break;
      case Step::kRetract:
        record.state = journal::PartState::kIntent;
        record.doubted = true;
        target.log.Save({record});
        throw Error(ErrorKind::kTemporary,
                    fmt::format("{} takes {} for a repeat, but does not have it",
                                target.replica.endpoint, record.part.name),
                    "the server fetches the part from another replica, or forgets it, within "
                    "minutes; then run the same command again");
      case Step::kSearch:
        if (!target.server.OtherReplicaHas(record)) {
          throw UnsettledPart(target, record,
                              "its ATTACH got no good reply, and no other replica shows it");
        }
        if (where.staged) target.server.Remove({record.part.name});
        [[fallthrough]];
      case Step::kDone:
        if (record.state != journal::PartState::kAttached) done.push_back(&record);
        break;
      case Step::kAsk:
        throw UnsettledPart(target, record, WhyAsk(sightings[i]));
    }
  }
  if (!fences.empty()) {
    target.server.Rename(fences);
    Failpoint("settle.fenced");
  }
  if (!done.empty()) {
    // The record must not outlive the server's renames in a power cut.
    target.server.Sync();
    for (journal::PartRecord* record : done) {
      record->state = journal::PartState::kAttached;
      attached.push_back(*record);
    }
    target.log.Save(attached);
  }
  return settled;
}

}  // namespace

std::vector<journal::PartRecord> Settle(const Target& target,
                                        std::span<journal::PartRecord> parts) {
  std::vector<journal::PartRecord> attached;
  bool checking = false;
  const Duration start = target.clock.Uptime();
  for (int round = 0; round < 3 || target.clock.Uptime() - start < target.patience.timeout;
       ++round) {
    if (round >= 2) target.clock.Sleep(Duration(std::min(50 * round, 1000)));
    const std::optional<std::vector<Sighting>> sightings = Look(target, parts);
    if (sightings && TakeSteps(target, parts, *sightings, attached)) return attached;
    checking = sightings && std::ranges::any_of(*sightings, [](const Sighting& sighting) {
                 return sighting.facts.checking;
               });
  }
  if (checking) throw StillChecking(target.replica);
  throw Error(ErrorKind::kTemporary,
              fmt::format("an earlier ATTACH is still running on {}", target.replica.endpoint));
}

void FenceNamed(const Target& target, std::span<const journal::PartRecord> parts) {
  const Listing listing(target.server.List());
  std::vector<Server::Move> fences;
  for (const journal::PartRecord& record : parts) {
    const std::string named = listing.Find(record.part).named;
    if (record.state == journal::PartState::kIntent && !named.empty()) {
      fences.push_back({named, record.part.name});
    }
  }
  if (!fences.empty()) target.server.Rename(fences);
}

}  // namespace partload::commit
