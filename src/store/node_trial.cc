#include "store/node_trial.h"

#include <fmt/core.h>

#include "base/quote.h"

namespace partload::store {
namespace {

constexpr std::string_view kTryFolder = R"sh(
missing=
for tool in $tools; do command -v $tool >/dev/null || missing="$missing $tool"; done
command -v cksum >/dev/null || command -v crc32 >/dev/null || missing=" cksum$missing"
has_copy_server || missing="$missing sftp-server"
if [ -n "$missing" ]; then echo tools $missing; exit; fi
if ! said=$(stat -L -c %U "$folder/." 2>&1); then
  if stat -L -c %U / >/dev/null 2>&1; then echo write "${said##*: }"; else echo tools stat -c; fi
  exit
fi
if [ ! -O "$folder" ] && [ "$(id -u)" != 0 ]; then echo owner "$said"; exit; fi
cd "$folder" || exit
[ ! -e "$probe" ] || rm -rf -- "$probe"
if ! said=$(mkdir -p -m 755 -- "$probe" "$probe/a" "$probe/b" "$probe/c" "$probe/d" 2>&1 &&
            { true >"$probe/a/f"; } 2>&1); then
  rm -rf -- "$probe"
  echo write "${said##*: }"
  exit
fi
cd "$probe" || exit
complaints=
try() {
  said=$(eval "$2" 2>&1) && return
  missing="$missing, $1" complaints="$complaints $said"
}
)sh";

// A script that starts to use another command or flag adds it here. The files stay empty, so that
// a full disk is not taken for a missing tool; and what is synced has nothing to write.
constexpr std::string_view kTryCommands = R"sh(
try '64-bit arithmetic in sh' '[ $((65536 * 65536)) = 4294967296 ]'
try 'a sync or dd that syncs one file' 'flush ../..'
try 'find -print0 and xargs -0 -n -P' 'flush_found ../.. -prune -type d'
try 'chmod -R' 'chmod -R u=rwX,g=rX,o= a'
try 'mv -T' 'mv -T -- c e && [ -d e ] && ! mv -T -- e a && [ -d e ]'
try 'mv -n -t' 'mv -n -t b -- d && [ -d b/d ]'
try 'find -exec with cksum or crc32' '
  if command -v cksum; then sum=cksum want="4294967295 0"; else sum=crc32 want=00000000; fi
  [ "$(find a -mindepth 1 -maxdepth 1 -type f -exec $sum {} +)" = "$want a/f" ]'
try 'stat -f' 'space=$(stat -f -c "%a %b %S" .) && set -- $space && [ $3 -gt 0 ]'
)sh";

constexpr std::string_view kTryTar = R"sh(
try 'tar -c and tar -xmo' '
  tar -cf - -C ./a . | (cd b && TAR_OPTIONS="-B -b 256" tar -xmof -) && [ -f b/f ]'
)sh";

constexpr std::string_view kTryLinks = R"sh(
try 'cp -alT, or hard links' 'cp -alT -- a l && [ a/f -ef l/f ]'
)sh";

constexpr std::string_view kReportTrial = R"sh(
cd ..
if [ -z "$missing" ]; then echo ok $(stat -f -c '%a %b %S %i' .); exit; fi
rm -rf -- "$probe"
case $complaints in
  *"No space left on device"*) echo write No space left on device ;;
  *) echo tools "${missing#, }" ;;
esac
)sh";

}  // namespace

std::vector<std::string> NodeTrial::ProgramsHere(bool over_ssh) const {
  std::vector<std::string> programs;
  if (over_ssh) programs.emplace_back("ssh");
  if (!needs.program_here.empty()) programs.push_back(needs.program_here);
  if (replicated) programs.emplace_back("tar");  // To unpack parts that go to another replica.
  return programs;
}

std::string NodeTrial::Script() const {
  const bool needs_tar = needs.tar || replicated;
  std::string tools = "cat chmod chown find id ls mkdir mv rm sort stat sync xargs";
  if (needs_tar) tools += " tar";
  if (replicated) tools += " cp";
  if (!needs.program_there.empty()) tools += " " + needs.program_there;
  return fmt::format("folder={} probe={} tools='{}'\nhas_copy_server() {{ {}; }}{}{}{}{}{}",
                     ShellWord(folder), ShellWord(probe), tools, needs.server_test, kTryFolder,
                     kTryCommands, needs_tar ? kTryTar : "", replicated ? kTryLinks : "",
                     kReportTrial);
}

}  // namespace partload::store
