#include "store/restore/backup_server.h"

#include <fmt/core.h>
#include <httplib.h>
#include <openssl/crypto.h>
#include <sys/socket.h>

#include <filesystem>
#include <future>
#include <mutex>
#include <regex>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "source/net/aws.h"
#include "store/pacer.h"

namespace partload::store {
namespace {

// A server fetches 16 files at a time.
constexpr size_t kServingThreads = 64;
constexpr time_t kRequestSeconds = 5;
constexpr time_t kStalledSeconds = 60;
constexpr size_t kSecretDigits = 40;
constexpr const char* kObjectKey = R"([a-z0-9-]{1,200}/(\.backup|[0-9]{1,20}))";

// What follows "NAME=" in an Authorization header.
std::string AuthorizationField(const std::string& header, const std::string& name) {
  const size_t at = header.find(name + "=");
  if (at == std::string::npos) return "";
  const size_t start = at + name.size() + 1;
  return header.substr(start, header.find(',', start) - start);
}

bool IsSigned(const httplib::Request& request, const std::string& secret) {
  const std::string header = request.get_header_value("Authorization");
  const std::string credential = AuthorizationField(header, "Credential");
  const std::string names = AuthorizationField(header, "SignedHeaders");
  const size_t mark = request.target.find('?');
  std::string canonical =
      fmt::format("{}\n{}\n{}\n", request.method, request.target.substr(0, mark),
                  mark == std::string::npos ? "" : request.target.substr(mark + 1));
  for (const std::string& name : Split(names, ';')) {
    canonical += fmt::format("{}:{}\n", name, request.get_header_value(name));
  }
  canonical += fmt::format("\n{}\n{}", names, request.get_header_value("x-amz-content-sha256"));
  const std::string expected =
      source::AwsSignature(secret, credential.substr(credential.find('/') + 1),
                           request.get_header_value("x-amz-date"), canonical);
  const std::string given = AuthorizationField(header, "Signature");
  return given.size() == expected.size() &&
         CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

void Refuse(httplib::Response& response, int status, const char* code) {
  response.status = status;
  response.set_content(fmt::format("<Error><Code>{0}</Code><Message>{0}</Message></Error>", code),
                       "application/octet-stream");
}

bool HasPort(const std::string& address) {
  return address.rfind(':') != std::string::npos && !address.ends_with(']');
}

std::unique_ptr<httplib::Server> NewHttpServer(const RestoreOptions& options) {
  if (options.serve_cert.empty()) return std::make_unique<httplib::Server>();
  const std::string& key = options.serve_key.empty() ? options.serve_cert : options.serve_key;
  auto server = std::make_unique<httplib::SSLServer>(options.serve_cert.c_str(), key.c_str());
  if (server->is_valid()) return server;
  throw Error(
      ErrorKind::kUsage,
      fmt::format("cannot read a certificate from {} and its key from {}", options.serve_cert, key),
      "give --serve-cert and --serve-key files in PEM form");
}

// Returns HOST:PORT as the servers know it.
std::string BindAddress(httplib::Server& server, const RestoreOptions& options) {
  const size_t colon = options.serve.rfind(':');
  const std::string host = options.serve.substr(0, colon);
  const uint64_t wanted = ParseUnsigned(options.serve.substr(colon + 1)).value_or(UINT64_MAX);
  if (!HasPort(options.serve) || host.empty() || wanted > UINT16_MAX)
    throw Error(ErrorKind::kUsage, "--serve takes HOST:PORT, not " + options.serve);
  if ((host == "0.0.0.0" || host == "[::]") && options.serve_as.empty()) {
    throw Error(ErrorKind::kUsage, "the servers cannot connect to " + host,
                "give this machine's name with --serve-as");
  }
  if (Contains(options.serve_as, "/"))
    throw Error(ErrorKind::kUsage, "--serve-as takes HOST or HOST:PORT, not " + options.serve_as);

  // The library's own options would let two loads share a port.
  const auto listener = std::make_shared<int>(-1);
  server.set_socket_options([listener](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    *listener = socket;
  });
  const std::string bare = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  int port = static_cast<int>(wanted);
  if (port == 0) {
    port = server.bind_to_any_port(bare);
  } else if (!server.bind_to_port(bare, port)) {
    port = -1;
  }
  // The library's queue of five would drop most of the connections that a server opens at once.
  if (port < 0 || listen(*listener, SOMAXCONN) != 0) {
    throw Error(ErrorKind::kUsage, "cannot listen at " + options.serve,
                "check that the host is this machine and that the port is free; port 0 takes any");
  }
  if (HasPort(options.serve_as)) return options.serve_as;
  return fmt::format("{}:{}", options.serve_as.empty() ? host : options.serve_as, port);
}

}  // namespace

struct BackupServer::State {
  void Answer(const httplib::Request& request, httplib::Response& response) {
    if (!IsSigned(request, secret)) return Refuse(response, 403, "AccessDenied");
    std::shared_ptr<File> file;
    try {
      file = std::make_shared<File>(File::OpenToRead(folder + request.matches[1].str()));
    } catch (const Error&) {
      return Refuse(response, 404, "NoSuchKey");
    }
    response.set_content_provider(file->Size(), "application/octet-stream",
                                  [this, file](size_t at, size_t size, httplib::DataSink& sink) {
                                    return Send(*file, at, size, sink);
                                  });
  }

  // Older releases ask for a list of one key, where later ones send HEAD.
  void AnswerList(const httplib::Request& request, httplib::Response& response) const {
    if (!IsSigned(request, secret)) return Refuse(response, 403, "AccessDenied");
    const std::string key = request.get_param_value("prefix");
    std::string entry;
    if (std::regex_match(key, object_key)) {
      std::error_code missing;
      const uint64_t size = std::filesystem::file_size(folder + "/" + key, missing);
      if (!missing)
        entry = fmt::format("<Contents><Key>{}</Key><Size>{}</Size></Contents>", key, size);
    }
    response.set_content(
        fmt::format("<ListBucketResult><IsTruncated>false</IsTruncated>{}</ListBucketResult>",
                    entry),
        "application/octet-stream");
  }

  bool Send(const File& file, uint64_t at, size_t size, httplib::DataSink& sink) {
    try {
      std::string piece(std::min(size, pacer.piece_bytes()), '\0');
      piece.resize(file.ReadAt(at, piece.data(), piece.size()));
      {
        const std::lock_guard lock(pacing);
        if (stopping) return false;
        pacer.Pass(piece.size());
      }
      return !piece.empty() && sink.write(piece.data(), piece.size());
    } catch (const Error&) {
      return false;  // The cut connection fails the RESTORE, whose sender reports it.
    }
  }

  const std::string folder;
  Pacer pacer;
  const std::regex object_key{kObjectKey};
  std::mutex pacing;
  std::atomic<bool> stopping = false;
  const std::string secret = RandomHex(kSecretDigits);
  std::string url;
  std::unique_ptr<httplib::Server> server;
  std::future<bool> serving;
};

BackupServer::BackupServer(const RestoreOptions& options, std::string folder,
                           uint64_t bytes_per_second)
    : state_(new State{std::move(folder), Pacer(bytes_per_second)}) {
  state_->server = NewHttpServer(options);
  httplib::Server& server = *state_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kServingThreads); };
  // An idle connection would hold a thread.
  server.set_keep_alive_max_count(1)
      .set_keep_alive_timeout(kRequestSeconds)
      .set_read_timeout(kRequestSeconds)
      .set_write_timeout(kStalledSeconds)
      .set_payload_max_length(0)
      .set_tcp_nodelay(true);
  server.Get(fmt::format("/partload(/{})", kObjectKey),
             [this](const httplib::Request& request, httplib::Response& response) {
               state_->Answer(request, response);
             });
  server.Get("/partload", [this](const httplib::Request& request, httplib::Response& response) {
    state_->AnswerList(request, response);
  });
  state_->url = fmt::format("{}://{}/partload", options.serve_cert.empty() ? "http" : "https",
                            BindAddress(server, options));
  state_->serving =
      std::async(std::launch::async, [&server] { return server.listen_after_bind(); });
  // A server that has not begun to run would miss the order to stop.
  while (!server.is_running() &&
         state_->serving.wait_for(Duration(1)) != std::future_status::ready) {
  }
}

BackupServer::~BackupServer() {
  state_->stopping = true;
  state_->server->stop();
  state_->serving.wait();
}

const std::string& BackupServer::url() const { return state_->url; }

const std::string& BackupServer::secret() const { return state_->secret; }

}  // namespace partload::store
