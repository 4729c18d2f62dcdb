#include "source/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <exception>

#include "base/text.h"
#include "base/units.h"
#include "source/file_filter.h"
#include "source/glob.h"

namespace partload::source {
namespace {

// Members that show the others not to be files of rows.
struct TellingMember {
  const char* pattern;  // For fnmatch(), over a slash and the member's path.
  const char* whole;
  const char* hint;
  ErrorKind kind;
};
constexpr const char* kSaveAsCsv = "save it as CSV";
constexpr const char* kUnpackTable = "unpack it, and load the table's folder";
constexpr TellingMember kTellingMembers[] = {
    {"/\\[Content_Types].xml", "an Excel workbook", kSaveAsCsv, ErrorKind::kBadInput},
    {"/docProps/*.xml", "an Excel workbook", kSaveAsCsv, ErrorKind::kBadInput},
    {"/xl/*", "an Excel workbook", kSaveAsCsv, ErrorKind::kBadInput},
    {"/mimetype", "an OpenDocument file", kSaveAsCsv, ErrorKind::kBadInput},
    {"*/_delta_log/*", "an archive of a Delta table", kUnpackTable, ErrorKind::kCheck},
    {"*/.hoodie/*", "an archive of a Hudi table", kUnpackTable, ErrorKind::kCheck},
    {"*/metadata/*.metadata.json", "an archive of an Iceberg table", kUnpackTable,
     ErrorKind::kCheck},
    {"*/snapshot/snapshot-[0-9]*", "an archive of a Paimon table", kUnpackTable,
     ErrorKind::kCheck}};

// libarchive gives names in the thread's encoding, and drops those that it cannot hold.
class Utf8Names {
 public:
  Utf8Names() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    before_ = uselocale(utf8);
  }
  ~Utf8Names() { uselocale(before_); }

 private:
  locale_t before_;
};

// An archive named day=1.zip is no key=value folder.
std::string AsFolder(std::string path) {
  for (size_t at = path.rfind('/') + 1; (at = path.find('=', at)) != std::string::npos;)
    path.replace(at, 1, "%3D");
  return path + "/";
}

}  // namespace

class Archive::Reader {
 public:
  Reader(const Source& source, DecodedStream& stream)
      : source_(source),
        stream_(stream),
        kind_(ArchiveKindOf(stream.bytes().Peek(kArchiveMagicBytes))),
        buffer_(64 * kKiB, '\0'),
        handle_(archive_read_new(), archive_read_free) {
    archive* const handle = handle_.get();
    if (handle == nullptr) throw std::bad_alloc();
    if (kind_ == "tar") {
      archive_read_support_format_tar(handle);
      archive_read_set_options(handle, "tar:read_concatenated_archives");
    } else if (source.seekable() && stream.compression().empty()) {
      // Only the list at a zip's end says for sure what it holds.
      archive_read_support_format_zip_seekable(handle);
      archive_read_set_seek_callback(handle, Seek);
    } else {
      archive_read_support_format_zip_streamable(handle);
    }
    archive_read_set_read_callback(handle, Fill);
    archive_read_set_callback_data(handle, this);
    if (archive_read_open1(handle) != ARCHIVE_OK) Fail("its list of members cannot be found");
  }

  // Null at the end.
  archive_entry* NextEntry() {
    source_.ThrowIfCancelled();
    const Utf8Names names;
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      CheckEnd();
      return nullptr;
    }
    // A warning is about a name or an attribute.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) Fail();
    const char* const path = archive_entry_pathname(entry);
    if (path == nullptr) Fail("a member's name cannot be read");
    path_ = path;
    return entry;
  }

  const std::string& path() const { return path_; }

  size_t Read(char* buffer, size_t size) {
    source_.ThrowIfCancelled();
    const la_ssize_t count = archive_read_data(handle_.get(), buffer, size);
    if (count < 0) Fail();
    // Seeking reads some bytes twice.
    stored_ = stream_.stored_bytes() + sought_bytes_;
    if (source_.seekable()) stored_ = std::min(stored_, source_.size());
    return count;
  }

  void StartMember() { stored_before_ = stored_; }
  uint64_t member_stored_bytes() const { return stored_ - stored_before_; }

 private:
  // An exception cannot pass through the library.
  template <typename Call>
  int64_t Guarded(const Call& call) noexcept {
    try {
      return call();
    } catch (...) {
      failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_ssize_t Fill(archive* /*handle*/, void* self, const void** bytes) {
    Reader& reader = *static_cast<Reader*>(self);
    *bytes = reader.buffer_.data();
    return reader.Guarded([&] { return static_cast<int64_t>(reader.FillBuffer()); });
  }

  size_t FillBuffer() {
    if (sought_ && at_ >= source_.size()) return 0;
    if (sought_ && !range_) range_ = source_.Open(at_, kToTheEnd);
    const size_t count = (sought_ ? *range_ : stream_.bytes()).Read(buffer_.data(), buffer_.size());
    at_ += count;
    if (sought_) sought_bytes_ += count;
    return count;
  }

  static la_int64_t Seek(archive* /*handle*/, void* self, la_int64_t offset, int whence) {
    Reader& reader = *static_cast<Reader*>(self);
    const uint64_t base = whence == SEEK_SET   ? 0
                          : whence == SEEK_CUR ? reader.at_
                                               : reader.source_.size();
    const uint64_t target = base + static_cast<uint64_t>(offset);
    if (target > reader.source_.size()) return ARCHIVE_FATAL;
    if (target != reader.at_) {
      reader.sought_ = true;
      reader.range_.reset();
      reader.at_ = target;
    }
    return static_cast<la_int64_t>(target);
  }

  void CheckEnd() {
    if (failure_) std::rethrow_exception(failure_);
    // The library takes a tar that is cut between two members for a whole one.
    if (kind_ == "tar" &&
        archive_filter_bytes(handle_.get(), 0) == archive_read_header_position(handle_.get())) {
      Fail("its end marker is missing");
    }
    // A compression's checksum comes last, and the writer of a pipe wants to finish.
    while (!sought_ && FillBuffer() > 0) {
    }
    source_.CheckUnchanged();
  }

  [[noreturn]] void Fail(const char* reason = nullptr) const {
    if (failure_) std::rethrow_exception(failure_);
    if (reason == nullptr) reason = archive_error_string(handle_.get());
    const std::string_view why = Trim(reason == nullptr ? "it breaks off" : reason);
    if (Contains(why, "Unsupported")) {
      throw Error(ErrorKind::kBadInput,
                  fmt::format("the {} archive cannot be read: {}", kind_, why),
                  "unpack it, and load the folder");
    }
    throw Error(ErrorKind::kBadInput,
                fmt::format("the {} archive is truncated or damaged: {}", kind_, why),
                "wait until it is written completely, or copy it again");
  }

  const Source& source_;
  DecodedStream& stream_;
  const std::string_view kind_;
  std::string buffer_;
  std::exception_ptr failure_;
  std::string path_;

  uint64_t at_ = 0;
  bool sought_ = false;  // From then on, `range_` takes the place of `stream_`.
  std::unique_ptr<ByteStream> range_;
  uint64_t sought_bytes_ = 0;
  uint64_t stored_ = 0;
  uint64_t stored_before_ = 0;

  std::unique_ptr<archive, int (*)(archive*)> handle_;
};

std::string_view ArchiveKindOf(std::string_view start) {
  if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) return "zip";
  constexpr size_t kTarMagicAt = 257;
  const bool tar = start.size() >= kArchiveMagicBytes && start.substr(kTarMagicAt, 5) == "ustar" &&
                   start.substr(0, kTarMagicAt).find('\0') != std::string_view::npos;
  return tar ? "tar" : "";
}

Archive::Archive(const Input& input, const Source& source, DecodedStream& stream)
    : input_(input), reader_(std::make_unique<Reader>(source, stream)) {}

Archive::~Archive() = default;

bool Archive::Next() {
  // A member's checksum is compared only at its end.
  char rest[4096];
  while (!member_.name.empty() && reader_->Read(rest, sizeof rest) > 0) {
  }
  while (archive_entry* const entry = reader_->NextEntry()) {
    std::vector<std::string> names = Split(reader_->path(), '/');
    std::erase_if(
        names, [](const std::string& name) { return name.empty() || name == "." || name == ".."; });
    const std::string path = Join(names, "/");
    for (const TellingMember& telling : kTellingMembers) {
      if (fnmatch(telling.pattern, ("/" + path).c_str(), 0) == 0)
        throw Error(telling.kind, fmt::format("{} is {}", input_.label, telling.whole),
                    telling.hint);
    }
    if (names.empty() || std::ranges::any_of(names, IsHiddenName) || IsSideFile(names.back()))
      continue;
    if (archive_entry_hardlink(entry) != nullptr || archive_entry_filetype(entry) == AE_IFLNK) {
      throw Error(ErrorKind::kBadInput, fmt::format("its member {} is a link", path),
                  "unpack it, and load the folder");
    }
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    if (archive_entry_is_encrypted(entry) != 0) {
      throw Error(ErrorKind::kBadInput, fmt::format("its member {} is encrypted", path),
                  "unpack it, and load the folder");
    }
    member_ = {.name = AsFolder(input_.name) + path, .label = AsFolder(input_.label) + path};
    reader_->StartMember();
    return true;
  }
  if (member_.name.empty()) {
    throw Error(ErrorKind::kBadInput, "the archive has no files to load",
                "side files, and names that start with . or _, are skipped");
  }
  return false;
}

std::unique_ptr<ByteStream> Archive::Open(uint64_t /*begin*/, uint64_t /*end*/) const {
  class Stream : public ByteStream {
   public:
    explicit Stream(Reader& reader) : reader_(reader) {}
    size_t Read(char* buffer, size_t size) override { return reader_.Read(buffer, size); }

   private:
    Reader& reader_;
  };
  return std::make_unique<Stream>(*reader_);
}

std::optional<uint64_t> Archive::stored_bytes() const { return reader_->member_stored_bytes(); }

}  // namespace partload::source
