#include "journal/journal.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "journal/job_log.h"

namespace partload::journal {
namespace {

TEST(JournalTest, ATableIsKnownByAnyOfItsIds) {
  const TempDir dir;
  Journal journal(dir.path());
  const TableKey table = journal.RememberTable({"uuid:a", "uuid:b"});
  EXPECT_EQ(journal.RememberTable({"uuid:b", "uuid:c"}), table);
  EXPECT_EQ(journal.FindTable({"uuid:c"}), table);
  EXPECT_EQ(journal.FindTable({"uuid:d"}), std::nullopt);

  const TableKey old = journal.RememberTable({"path:p"});
  EXPECT_EQ(journal.RememberTable({"path:p@1"}), old);
  EXPECT_EQ(journal.RememberTable({"path:p"}), old);
  EXPECT_NE(journal.RememberTable({"path:p@2"}), old);
}

TEST(JournalTest, OneHolderAtATime) {
  const TempDir dir;
  Journal first(dir.path());
  Journal second(dir.path());
  std::optional<File> lock = first.TryLock("job");
  EXPECT_TRUE(lock && second.IsHeld("job") && !second.TryLock("job"));
  lock.reset();
  EXPECT_TRUE(!second.IsHeld("job") && second.TryLock("job"));
}

TEST(JournalTest, ACommitMovesPositionsAndLeavesOnlyTotals) {
  const TempDir dir;
  Journal journal(dir.path());
  const TableKey table = journal.RememberTable({"t"});
  journal.AddJob({.id = "j", .table = table, .request = {.secrets = {.password = "hunter2"}}});
  const Input whole{.name = "not UTF-8: \xff"};
  const Input half{.name = "half"};
  for (const Input& input : {whole, half, Input{.name = "untouched"}})
    journal.AddFile(table, {input, "j"});

  JobLog log(journal, "j");
  const uint64_t batch = log.AddBatch({0, {{whole}, {.input = half, .end = 50, .last = false}}});
  EXPECT_THROW(log.Decide(), Error);
  EXPECT_EQ(log.StartAttempt(batch), 1U);
  log.SetManifest({.batch = batch,
                   .rows = {.read = 5, .staged = 5},
                   .parts = {{.rows = 5}, {.replica = 1, .extra = true, .rows = 5}}});
  log.Decide();
  EXPECT_THROW(log.ForgetBatches(), Error);
  EXPECT_THROW(log.FinishCommit(), Error);
  std::vector<PartRecord> parts = log.Parts();
  for (PartRecord& part : parts) part.state = PartState::kAttached;
  log.Save(parts);
  log.FinishCommit();

  EXPECT_TRUE(log.Batches().empty() && log.Parts().empty());
  EXPECT_EQ(log.Totals().at(0).rows, 5U);
  EXPECT_EQ(log.Positions().at(0).end, 50U);
  EXPECT_GT(log.AddBatch({}), batch);
  log.End(JobState::kAborted, true);
  EXPECT_EQ(journal.FilesNamed(table, whole.name).at(0).state, FileRecord::State::kLoaded);
  EXPECT_EQ(journal.FilesNamed(table, whole.name).at(0).input.name, whole.name);
  EXPECT_EQ(journal.FilesNamed(table, "half").at(0).state, FileRecord::State::kStarted);
  EXPECT_TRUE(journal.FilesNamed(table, "untouched").empty());
  EXPECT_EQ(ReadFile(dir.path() + "/journal.db").find("hunter2"), std::string::npos);
}

TEST(JournalTest, EachTableHasItsOwnPartsNotesAndTotals) {
  const TempDir dir;
  Journal journal(dir.path());
  journal.AddJob({.id = "j", .table = journal.RememberTable({"t"})});
  JobLog log(journal, "j");
  log.SetManifest({.batch = log.AddBatch({}), .parts = {{.rows = 2, .table = "fed"}, {.rows = 5}}});
  log.Decide();
  for (const char* key : {"", "fed"}) {
    JobLog its = log.ForTable(key);
    std::vector<PartRecord> parts = its.Parts();
    ASSERT_EQ(parts.size(), 1U);
    EXPECT_EQ(parts[0].part.table, key);
    parts[0].state = PartState::kAttached;
    its.Save(parts);
    EXPECT_FALSE(its.Notes().contains("done"));
    its.SetNote("done", "");
    EXPECT_TRUE(its.Notes().contains("done"));
  }
  log.FinishCommit();

  const std::vector<PartitionTotal> totals = log.Totals();
  ASSERT_EQ(totals.size(), 2U);
  EXPECT_TRUE(totals[0].table.empty() && totals[0].rows == 5);
  EXPECT_TRUE(totals[1].table == "fed" && totals[1].rows == 2);
}

}  // namespace
}  // namespace partload::journal
