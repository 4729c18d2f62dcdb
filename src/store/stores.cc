#include "store/stores.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "store/local_proof.h"
#include "store/local_store.h"
#include "store/restore/restore_store.h"
#include "store/tar_store.h"
#include "store/tool_stores.h"

namespace partload::store {
namespace {

constexpr const char* kAutoMethod = "auto";

constexpr std::array kStores = {
    LocalStore, ScpStore, RsyncStore, TarStore, RestoreStore,
};

}  // namespace

std::vector<std::string> CopyMethods() {
  std::vector<std::string> methods = {kAutoMethod};
  for (const auto& store : kStores) methods.push_back(store().name());
  return methods;
}

std::vector<const PartStore*> StoresNamed(const ShipOptions& options) {
  const std::string& copy_method = options.copy_method;
  const bool exec = !options.exec.empty();
  if (exec && (copy_method == kAutoMethod || copy_method == ExecStore().name()))
    return {&ExecStore()};
  if (copy_method == kAutoMethod) return {&LocalStore(), &TarStore()};
  for (const auto& store : kStores) {
    if (store().name() != copy_method) continue;
    if (exec && store().uses_ssh()) {
      throw Error(ErrorKind::kUsage, "--copy-method " + copy_method + " needs SSH, and not --exec",
                  "use --copy-method tar");
    }
    return {&store()};
  }
  throw Error(ErrorKind::kUsage, "there is no copy method " + copy_method, "upgrade partload");
}

const PartStore& StoreFor(Nodes& nodes, const Replica& replica) {
  for (const PartStore* store : StoresNamed(nodes.options())) {
    if (store->Reaches(nodes, replica)) return *store;
  }
  // The user chose the local store on another machine, or for another replica.
  return nodes.options().exec.empty() ? TarStore() : ExecStore();
}

void ProveLocalOnDemand(Nodes& nodes, const Plan& plan, ServerSees server_sees, Notify notify) {
  const std::vector<const PartStore*> stores = StoresNamed(nodes.options());
  const bool may_be_local = std::ranges::count(stores, &LocalStore()) > 0;
  // A run that restores may have to finish or sweep what an earlier one put into detached/.
  if (!may_be_local && !nodes.options().restores()) return;
  nodes.SetLocalTest([&nodes, plan = std::make_shared<const Plan>(plan),
                      server_sees = std::move(server_sees), notify = std::move(notify),
                      named = may_be_local && stores.size() == 1](const Replica& replica) {
    return IsLocalFolder({*plan, nodes, replica, server_sees, named}, notify);
  });
}

}  // namespace partload::store
