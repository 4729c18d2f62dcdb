#include "seatunnel/table_setup.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "cluster/create.h"
#include "cluster/discover.h"
#include "job/coordinator.h"
#include "run/stream_runner.h"
#include "seatunnel/create_template.h"
#include "seatunnel/setup_record.h"
#include "source/inputs.h"
#include "source/query.h"

namespace partload::seatunnel {
namespace {

// The same for each run of one job, and without its secrets.
std::string SetupKey(const Load& load) {
  const std::vector<std::string>& inputs = load.spark ? load.spark->identity : load.job.inputs;
  return Join({job::JobKey(load.job, inputs), Join(load.job.server.hosts, ","), load.job.database,
               load.job.table,
               load.job.name.empty() ? load.setup.create_template + load.setup.custom_sql : ""},
              "\n");
}

cluster::Client ConnectPatiently(const cluster::Servers& servers, const Job& job,
                                 job::Observer& observer) {
  std::optional<cluster::Client> client;
  Retry(
      {.retries = job.patience.retries}, "looking for the table",
      [&](const std::string& text) { observer.OnWarning(text); },
      [&] { client.emplace(cluster::ConnectToFirstEntry(servers)); });
  return std::move(*client);
}

class Setup {
 public:
  Setup(const Load& load, const LoadSteps& steps, job::Observer& observer)
      : load_(load),
        steps_(steps),
        observer_(observer),
        job_(load.job),
        servers_(job_.server, job_.secrets.password, job_.patience.timeout),
        client_(ConnectPatiently(servers_, job_, observer)) {}

  job::Summary Run() {
    const bool destroys = recreates() || !load_.setup.custom_sql.empty();
    if (job_.dry_run) return Rehearse();
    if (!destroys) {
      CreateIfMissing();
      return steps_.run(job_);
    }
    SetupRecord record(job_.state_dir, SetupKey(load_));
    if (WasAborted(NameFor(record))) record.Clear();
    if (record.Has("replaced")) return Nothing(true);
    // Under a name the job loads once, even if we are killed before the record is cleared.
    const bool is_stream = run::IsStream(job_);
    if (!is_stream) job_.name = NameFor(record);
    const bool beside = record.Has("beside") || (!record.Has("in-place") && CanLoadBeside());
    record.Add(beside ? "beside" : "in-place");
    const job::Summary summary = beside ? LoadBeside(record) : LoadInPlace(record);
    if (!summary.error && !is_stream && load_.job.name.empty()) record.Clear();
    return summary;
  }

 private:
  bool recreates() const { return load_.setup.mode == TableSetup::Mode::kRecreate; }
  std::string Qualified(const std::string& table) const { return SqlName(job_.database, table); }
  std::string NameFor(const SetupRecord& record) const {
    return load_.job.name.empty() ? "setup-" + record.token() : load_.job.name;
  }

  job::Summary Nothing(bool already_loaded) const {
    return {.table = job_.database + "." + job_.table,
            .method = job_.method,
            .dry_run = job_.dry_run,
            .already_loaded = already_loaded};
  }

  bool WasAborted(const std::string& name) const {
    if (!journal::Journal::ExistsIn(job_.state_dir)) return false;
    const auto latest = journal::Journal(job_.state_dir).LatestJob(std::nullopt, "name:" + name);
    return latest && latest->state == journal::JobState::kAborted;
  }

  std::string Lookup(const std::string& expression, const std::string& table) {
    return client_.SelectValue(
        fmt::format("SELECT {} FROM system.tables WHERE database = {} AND name = {}", expression,
                    SqlString(job_.database), SqlString(table)));
  }
  bool Exists(const std::string& table) { return !Lookup("1", table).empty(); }

  std::string CreateStatement(const std::string& table) {
    if (!fields_) fields_ = steps_.fields();
    return FillTemplate(load_, table, *fields_);
  }

  void Create(const std::string& table) {
    const std::string sql = CreateStatement(table);
    cluster::CreateTableBy(client_, job_.database, sql);
    observer_.OnNote("created the table: " + sql);
  }

  void CreateIfMissing() {
    if (load_.setup.mode != TableSetup::Mode::kLeave && !Exists(job_.table)) Create(job_.table);
  }

  void Drop(const std::string& table, const std::string& on_cluster = "") {
    // Without SYNC, a Replicated table's place in Keeper would stay taken for minutes.
    const bool syncs = client_.profile().release >= Release{20, 10};
    client_.ExecuteVerbatim(fmt::format("DROP TABLE IF EXISTS {}{}{}", Qualified(table), on_cluster,
                                        syncs ? " SYNC" : ""));
  }

  // The checks of a dry run need the table as the job would find it.
  job::Summary Rehearse() {
    const bool creates =
        recreates() || (load_.setup.mode != TableSetup::Mode::kLeave && !Exists(job_.table));
    if (recreates()) observer_.OnNote("would drop " + Qualified(job_.table));
    if (creates) observer_.OnNote("would run: " + CreateStatement(job_.table));
    if (!load_.setup.custom_sql.empty()) observer_.OnNote("would run custom_sql, before reading");
    return creates ? Nothing(false) : steps_.run(job_);
  }

  // Whether a table of another name can take the rows first, and then this one's place. One that is
  // known elsewhere by its name cannot: in Keeper, on other servers, or to a view.
  bool CanLoadBeside() {
    if (!recreates() || !load_.setup.custom_sql.empty() || run::IsStream(job_)) return false;
    const std::string sql = CreateStatement(job_.table);
    const std::vector<SqlToken> tokens = TokenizeSql(sql);
    const bool plain = std::ranges::any_of(tokens, [](const SqlToken& token) {
      return token.depth == 0 && token.text.ends_with("MergeTree") &&
             !token.text.starts_with("Replicated");
    });
    const std::string other = job_.table + "_other";
    const std::string renamed = CreateStatement(other);
    const bool names_itself = std::ranges::count(TokenizeSql(renamed), other, &SqlToken::Value) > 0;
    return plain && names_itself && cluster::ClusterClauseOf(sql).empty() &&
           Lookup("notEmpty(dependencies_table)", job_.table) != "1";
  }

  job::Summary LoadBeside(SetupRecord& record) {
    const std::string beside = job_.table + "_partload_" + record.token();
    job::Summary summary = Nothing(true);
    if (!record.Has("loaded")) {
      if (!Exists(beside)) Create(beside);
      Job into_beside = job_;
      into_beside.table = beside;
      summary = steps_.run(std::move(into_beside));
      summary.table = job_.database + "." + job_.table;
      if (summary.error) {
        summary.state = "the table is unchanged";
        if (!summary.job_id.empty()) return summary;  // The next run goes on with it.
        Drop(beside);
        record.Clear();
        return summary;
      }
      record.Add("loaded");
    }
    if (Exists(beside)) {
      Drop(job_.table);
      Failpoint("setup.dropped");
      client_.ExecuteVerbatim("RENAME TABLE " + Qualified(beside) + " TO " + Qualified(job_.table));
      Failpoint("setup.renamed");
      observer_.OnNote("replaced the table with the new one");
    }
    if (!load_.job.name.empty()) record.Add("replaced");
    return summary;
  }

  job::Summary LoadInPlace(const SetupRecord& record) {
    if (!record.Has("ready") && !job_.inputs.empty() && !run::IsStream(job_)) {
      Job copy = job_;
      // A mistyped path must not cost the table.
      source::ListInputs(copy.inputs, copy.read, copy.secrets, copy.patience);
    }
    if (recreates() && !record.Has("dropped")) {
      const std::string sql = CreateStatement(job_.table);
      if (client_.profile().release >= Release{20, 6}) client_.SendVerbatim("EXPLAIN AST " + sql);
      Drop(job_.table, cluster::ClusterClauseOf(sql));
      record.Add("dropped");
      observer_.OnNote("dropped the table");
    }
    if (!record.Has("ready")) {
      CreateIfMissing();
      if (!load_.setup.custom_sql.empty()) RunCustomSql(record);
      record.Add("ready");
    }
    Failpoint("setup.ready");
    job::Summary summary = steps_.run(job_);
    if (summary.error)
      summary.state = "its save mode has been applied; since then, " + summary.state;
    return summary;
  }

  void RunCustomSql(const SetupRecord& record) {
    if (record.Has("sent")) {
      throw Error(ErrorKind::kMismatch,
                  "cannot tell whether custom_sql has run, and it must not run twice",
                  fmt::format("look at the table, and run the same command again after one of\n"
                              "  touch {}   (it has run)\n  rm {}   (it has not)",
                              ShellWord(record.PathOf("ready")), ShellWord(record.PathOf("sent"))));
    }
    record.Add("sent");
    try {
      client_.ExecuteVerbatim(load_.setup.custom_sql, job_.database);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kOther || error.kind() == ErrorKind::kCheck)
        record.Remove("sent");
      throw source::ScrubQueryError(error, load_.setup.custom_sql).Within("custom_sql");
    }
    Failpoint("setup.custom-sql");
    observer_.OnNote("ran custom_sql");
  }

  const Load& load_;
  const LoadSteps& steps_;
  job::Observer& observer_;
  Job job_;
  const cluster::Servers servers_;
  cluster::Client client_;
  std::optional<std::vector<ColumnDef>> fields_;
};

}  // namespace

job::Summary RunWithSetup(const Load& load, const LoadSteps& steps, job::Observer& observer) {
  // --create overrides the file, as any flag does.
  const bool leaves =
      load.setup.mode == TableSetup::Mode::kLeave ||
      (load.setup.mode == TableSetup::Mode::kCreateIfMissing && load.job.create.enabled);
  if (leaves && load.setup.custom_sql.empty()) return steps.run(load.job);
  return Setup(load, steps, observer).Run();
}

}  // namespace partload::seatunnel
