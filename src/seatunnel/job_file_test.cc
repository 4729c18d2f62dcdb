#include "seatunnel/job_file.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/text.h"
#include "seatunnel/create_template.h"
#include "seatunnel/hocon.h"

namespace partload::seatunnel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

std::string Show(const Node& node) {
  if (node.kind == Node::Kind::kNull) return "NULL";
  if (node.kind == Node::Kind::kText) return "<" + node.text + ">";
  std::string out;
  for (const Node& child : node.children) {
    out += (out.empty() ? "" : " ") + (node.kind == Node::Kind::kObject ? child.key + "=" : "") +
           Show(child);
  }
  return node.kind == Node::Kind::kList ? "[" + out + "]" : "{" + out + "}";
}

std::string Parsed(std::string_view text, const Variables& variables = {}) {
  try {
    return Show(ParseHocon(text, variables));
  } catch (const Error& error) {
    return error.message();
  }
}

TEST(HoconTest, ReadsTheDialect) {
  EXPECT_EQ(Parsed("b = 1 # note\na : two words // note\nc { d = null }"),
            "{b=<1> a=<two words> c={d=NULL}}");
  EXPECT_EQ(Parsed("m = x\nm.n = 1\np->q = 2\np { r = 3 }"), "{m=<x> m.n=<1> p={q=<2> r=<3>}}");
  EXPECT_EQ(Parsed("l = [a\n b, {c = 1},\n]"), "{l=[<a> <b> {c=<1>}]}");
  EXPECT_EQ(Parsed(R"(s = "\u00e9\ud83d\ude00\t\001")"), "{s=<é😀\t\1>}");
  EXPECT_EQ(Parsed("q = \"\"\"a\n\\ \"b\"\"\"\""), "{q=<a\n\\ \"b\">}");
  EXPECT_EQ(Parsed("transform { F { a = 1 } F { a = 2 } }"),
            "{transform=[{a=<1> plugin_name=<F>} {a=<2> plugin_name=<F>}]}");
  EXPECT_EQ(Parsed(R"({"sink": [{"plugin_name": "S", "n": -1.5e+3}]})"),
            "{sink=[{plugin_name=<S> n=<-1.5e+3>}]}");
}

TEST(HoconTest, BlocksOnOneLineNeedNoCommas) {
  EXPECT_EQ(Parsed(R"(e { a = 1 b = "x" c { d = int e = string } f = [] g = 2 } h { })"),
            "{e={a=<1> b=<x> c={d=<int> e=<string>} f=[] g=<2>} h={}}");
}

TEST(HoconTest, ReplacesVariables) {
  Variables variables;
  AddVariables(R"(a=1=2,b="x,y",c=[p,q],d=)", variables);
  EXPECT_THAT(variables, ElementsAre(Pair("a", "1=2"), Pair("b", "x,y"), Pair("c", "[p,q]")));
  EXPECT_EQ(Parsed(R"(u = ${a}, v = "${b}-${d: z }-${e}", w = ${c}, x = ${u}"!", y = ${?none})",
                   variables),
            "{u=<1=2> v=<x,y-z-${e}> w=[<p> <q>] x=<1=2!>}");
  EXPECT_THROW(AddVariables("table_name=t", variables), Error);
  EXPECT_THROW(AddVariables("oops", variables), Error);
}

TEST(HoconTest, ErrorsGiveLineAndColumn) {
  EXPECT_EQ(Parsed("a {\n  é = \"x\n}"), "2:7: this string is not closed on its line");
  EXPECT_EQ(Parsed("\n a { b = 1"), "2:4: this { is never closed");
  EXPECT_EQ(Parsed("host = ch:8123"), "1:8: a value that has : or = needs double quotes");
  EXPECT_EQ(Parsed("a = ${unset_name}"), "1:5: the variable unset_name has no value");
  EXPECT_EQ(Parsed(R"(a = "\|")"), "1:6: unknown escape in a string");
  EXPECT_EQ(Parsed("a = 1 }"), "1:7: expected a key, not }");
}

TEST(HoconTest, RefusesWhatWouldExhaustIt) {
  EXPECT_THAT(Parsed("a = " + std::string(100000, '[')), HasSubstr("64 deep"));
  std::string doubling = "a = xxxxxxxxxxxxxxxx\n";
  for (int i = 0; i < 60; ++i) doubling += "a = ${a}${a}\n";
  EXPECT_THAT(Parsed(doubling), HasSubstr("64 MiB"));
}

constexpr const char* kSource =
    "LocalFile { path = in.csv, file_format_type = csv, schema->fields { id = int, s = string } }";
constexpr const char* kLogin =
    R"(host = "a:1, b:2", database = d, table = t, username = u, password = "", )";

std::string Text(const std::string& sink, const std::string& source = kSource,
                 const std::string& transform = "") {
  return "source { " + source + " }\ntransform { " + transform + " }\nsink { " + sink + " }";
}

std::string FileSink(const std::string& more = "") {
  return "ClickhouseFile { " + (kLogin + more) + " }";
}

Job OnlyJob(const std::string& text) {
  const JobFile file = ParseJobFile(text, "j.conf", {});
  EXPECT_THAT(file.warnings, ElementsAre());
  EXPECT_EQ(file.loads.size(), 1U);
  return file.loads.at(0).job;
}

std::string Refusal(const std::string& text) {
  try {
    ParseJobFile(text, "j.conf", {});
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kUsage);
    return error.message();
  }
  return "accepted";
}

TEST(JobFileTest, ReadsEveryOptionOfClickhouseFile) {
  const Job job = OnlyJob(Text(FileSink(R"(
      clickhouse_local_path = "/x/click house local", sharding_key = id, copy_method = RSYNC
      node_pass = [{node_address = a, password = p}, {node_address = b, username = v, password = q, port = 22022}]
      key_path = /k, compatible_mode = "true", file_fields_delimiter = "§", file_temp_path = /t
      server_time_zone = UTC, parallelism = 3, node_free_password = false)")));
  EXPECT_THAT(job.server.hosts, ElementsAre("a:1", "b:2"));
  EXPECT_EQ(job.build.clickhouse_local, "/x/click house");
  EXPECT_TRUE(job.build.compatible_mode);
  EXPECT_EQ(job.ship.copy_method, "rsync");
  EXPECT_EQ(job.ship.ssh_by_host.at("a").user, "root");
  EXPECT_EQ(job.ship.ssh_by_host.at("b").port, 22022);
  EXPECT_THAT(job.secrets.ssh_passwords, ElementsAre(Pair("a", "p"), Pair("b", "q")));
  EXPECT_EQ(job.ship.ssh_identity, "/k");
  EXPECT_EQ(job.temp_dir, "/t");
  EXPECT_EQ(job.threads, 3);
  EXPECT_EQ(OnlyJob(Text(FileSink())).ship.copy_method, "scp");
}

TEST(JobFileTest, KeepsTheNamesOfErrors) {
  EXPECT_EQ(Refusal(Text("ClickhouseFile { host = h, table = t }")),
            "j.conf:3:8: CONFIG_VALIDATION_FAILED: sink ClickhouseFile needs database, username, "
            "password");
  EXPECT_THAT(Refusal(Text(FileSink("copy_method = ftp"))),
              HasSubstr("ILLEGAL_ARGUMENT: copy_method = ftp"));
  EXPECT_THAT(Refusal(Text(FileSink("file_fields_delimiter = ab"))),
              HasSubstr("FILE_FIELDS_DELIMITER must be a single character"));
}

TEST(JobFileTest, RefusesByName) {
  EXPECT_THAT(Refusal(Text("Console {}")), HasSubstr("no sink is Clickhouse or ClickhouseFile"));
  EXPECT_THAT(Refusal(Text(FileSink(), kSource, "Replace {}")), HasSubstr("transform Replace"));
  EXPECT_THAT(Refusal(Text(FileSink(), "LocalFile { path = p, file_format_type = excel }")),
              HasSubstr("excel"));
  EXPECT_THAT(Refusal(Text(FileSink(), "MySQL-CDC {}")), HasSubstr("cannot follow changes"));
  EXPECT_THAT(Refusal(Text(FileSink(R"(clickhouse.config { use_time_zone = UTC })"))),
              HasSubstr("use_time_zone is not supported"));
  EXPECT_THAT(Refusal(Text(FileSink(), kSource, R"x(Sql { query = "select md4(s) from t" })x")),
              HasSubstr("j.conf:2:19: transform Sql: the function MD4 is not supported"));
  EXPECT_THAT(Refusal(Text(FileSink(), kSource, "Filter { fields = [idd] }")),
              HasSubstr("there is no field idd; did you mean id?"));
}

Load OnlyLoad(const std::string& sink, const std::string& source = kSource) {
  return ParseJobFile(Text("Clickhouse { " + (kLogin + sink) + " }", source), "j", {}).loads.at(0);
}

TEST(JobFileTest, ListsEveryProblemInTheOrderOfItsLines) {
  const std::string problems =
      Refusal(Text(FileSink("copy_method = ftp, compatible_mode = 7, key_path = \"${key}\""),
                   "MongoDB {}", R"x(Sql { query = "select md4(s) from t" })x"));
  EXPECT_THAT(Split(problems, '\n'),
              ElementsAre(HasSubstr("j.conf:1:10: the source MongoDB"), HasSubstr("MD4"),
                          HasSubstr("a variable without a value: ${key}"),
                          HasSubstr("compatible_mode"), HasSubstr("copy_method")));
}

TEST(JobFileTest, NeverQuotesAPasswordThatLooksLikeAVariable) {
  const JobFile file = ParseJobFile(Text(FileSink(R"(password = "a${hush}")")), "j", {});
  EXPECT_EQ(file.loads.at(0).job.secrets.password, "a${hush}");
  EXPECT_THAT(file.warnings, ElementsAre(Not(HasSubstr("hush"))));
}

TEST(JobFileTest, LeavesToSparkWhatOnlyAJdbcDriverHonours) {
  const auto on_spark = [](const std::string& url) {
    return OnlyLoad("", "Jdbc { query = q, url = \"jdbc:" + url + "\" }").spark.has_value();
  };
  EXPECT_FALSE(on_spark("mysql://h/d?useSSL=false&characterEncoding=UTF-8&serverTimezone=UTC"));
  EXPECT_FALSE(on_spark("postgresql://h/d?currentSchema=public"));
  for (const char* url : {"oracle:thin:@h:1521:d", "mysql://a,b/d", "postgresql://h/d?ssl=true",
                          "mysql://h/d?sessionVariables=x", "postgresql://h/d?currentSchema=s"}) {
    EXPECT_TRUE(on_spark(url)) << url;
  }
}

TEST(JobFileTest, RunsCustomSqlAfterStagingOnlyIfItLeavesTheDefinition) {
  const auto follows_staging = [](const std::string& sql) {
    const Load load = OnlyLoad("data_save_mode = CUSTOM_PROCESSING, custom_sql = \"" + sql + "\"");
    EXPECT_EQ(load.job.sink.custom_sql + load.setup.custom_sql, sql);
    return load.setup.custom_sql.empty();
  };
  for (const char* sql : {"truncate t", "delete from t where 1", "alter table t delete where 1",
                          "ALTER TABLE t ON CLUSTER c DROP PARTITION 1"}) {
    EXPECT_TRUE(follows_staging(sql)) << sql;
  }
  for (const char* sql : {"drop table t", "alter table t add column c Int8",
                          "delete from t where id in (select id from remote(h, t, u, 'key'))"}) {
    EXPECT_FALSE(follows_staging(sql)) << sql;
  }
}

TEST(JobFileTest, RefusesToEmptyATableThatSeveralInputsFill) {
  const std::string sink = std::string("Clickhouse { data_save_mode = DROP_DATA, ") + kLogin + "}";
  EXPECT_THAT(Refusal(Text(sink, R"(Hive { metastore_uri = u,
                  tables_configs = [{table_name = a}, {table_name = b}] })")),
              HasSubstr("several inputs reach this table"));
}

TEST(CreateTemplateTest, FillsInKeysTypesAndTheOtherFields) {
  const std::vector<ColumnDef> fields = {
      {"id", "Nullable(Int32)"}, {"a b", "Nullable(String)"}, {"day", "Nullable(Date32)"}};
  EXPECT_EQ(FillTemplate(OnlyLoad("primary_key = id"), "t`", fields),
            "CREATE TABLE IF NOT EXISTS `d`.`t\\`` (`id` Int32, `a b` Nullable(String), "
            "`day` Nullable(Date32)) ENGINE = ReplacingMergeTree ORDER BY (`id`)");
  const Load load = OnlyLoad(R"(save_mode_create_template = """CREATE TABLE ${table} (day,
      ${rowtype_fields}, id UInt8) ENGINE = MergeTree PARTITION BY toYear(day) ORDER BY id;""")");
  EXPECT_EQ(FillTemplate(load, "t", fields),
            "CREATE TABLE t (`day` Date32, `a b` Nullable(String), id UInt8) ENGINE = MergeTree "
            "PARTITION BY toYear(day) ORDER BY id");
  EXPECT_THROW(FillTemplate(OnlyLoad("primary_key = nope"), "t", fields), Error);
}

TEST(JobFileTest, WarnsOfUnknownAndIgnoredKeys) {
  EXPECT_THAT(
      ParseJobFile("env { spark.x = 1, job { mod = 1 } }\n" + Text(FileSink("\ncopy_metod = 1")),
                   "j", {})
          .warnings,
      ElementsAre("j:1:26: env: unknown option job.mod is ignored; did you mean job.mode?",
                  "j:1:5: env: spark.* cannot change the rows, and is ignored",
                  "j:5:1: sink ClickhouseFile: unknown option copy_metod is ignored; did you mean "
                  "copy_method?"));
}

TEST(JobFileTest, FollowsTheWiringInBothSpellings) {
  const std::string sources = R"(
      FakeSource { plugin_output = a, schema { table = "x.one", fields { id = int } } }
      FakeSource { result_table_name = b, schema { table = "x.two", fields { id = int } } })";
  const std::string transforms = R"(
      Filter { plugin_input = c, plugin_output = d, fields = [n] }
      FieldMapper { source_table_name = a, result_table_name = c, field_mapper { id = n } })";
  const std::string sink =
      R"(Clickhouse { host = h, database = "${database_name}", table = "${table_name:t}", )";
  const JobFile file =
      ParseJobFile(Text(sink + "plugin_input = [d, b] }", sources, transforms), "j", {});
  ASSERT_EQ(file.loads.size(), 2U);
  EXPECT_EQ(file.loads[0].route, "FakeSource -> FieldMapper -> Filter -> Clickhouse");
  EXPECT_EQ(file.loads[0].job.table, "one");
  EXPECT_EQ(file.loads[1].job.table, "two");
  EXPECT_EQ(file.loads[1].job.method, Method::kInsert);
  EXPECT_THAT(Refusal(Text(sink + "plugin_input = d }", sources, transforms)),
              HasSubstr("nothing reads"));
  EXPECT_THAT(Refusal(Text(sink + "plugin_input = e }", sources, transforms)),
              HasSubstr("is named e"));
  EXPECT_THAT(Refusal(Text(FileSink() + FileSink())), HasSubstr("reaches this table twice"));
}

TEST(JobFileTest, TranslatesKafkaProperties) {
  const std::string kafka =
      R"(Kafka { bootstrap.servers = "k:1", topic = "a,b", start_mode = specific_offsets
      start_mode.offsets { my-topic-0 = 7 }, kafka.config { )";
  const Job job = OnlyJob("env { job.mode = STREAMING, checkpoint.interval = 250 }\n" +
                          Text(FileSink(), kafka + R"(max.poll.records = 1
          sasl.jaas.config = "x.ScramLoginModule required username=\"u\" password=\"p w\";" } })"));
  EXPECT_THAT(job.inputs, ElementsAre("kafka://k:1/a,b"));
  EXPECT_EQ(job.stream.checkpoint_interval, Duration(250));
  EXPECT_THAT(job.read.kafka.start_offsets, ElementsAre(Pair("my-topic-0", 7)));
  EXPECT_THAT(job.secrets.source,
              ElementsAre(Pair("kafka.sasl.password", "p w"), Pair("kafka.sasl.username", "u")));
  EXPECT_THAT(Refusal(Text(FileSink(), kafka + "ssl.truststore.location = t.jks } }")),
              HasSubstr("ssl.truststore.location"));
}

TEST(JobFileTest, TakesFixedTextAsATextDelimiter) {
  const auto text = [](const std::string& delimiter) {
    return Text(FileSink(),
                "LocalFile { path = p, file_format_type = text, schema->fields { a = int }, "
                "delimiter = \"" +
                    delimiter + "\" }");
  };
  EXPECT_EQ(OnlyJob(text(R"(\\|\\|)")).read.delimiter, "||");
  EXPECT_EQ(OnlyJob(text(R"(\\t)")).read.delimiter, "\t");
  EXPECT_THAT(Refusal(text(R"(\\s+)")), HasSubstr("not fixed text"));
}

TEST(JobFileTest, DecodesShadedSecrets) {
  const Job job = OnlyJob(
      "env { shade.identifier = base64 }\n" +
      Text(
          R"(Clickhouse { host = h, database = d, table = t, username = "bWU=", password = "cHcx" })"));
  EXPECT_EQ(job.server.user, "me");
  EXPECT_EQ(job.secrets.password, "pw1");
}

}  // namespace
}  // namespace partload::seatunnel
