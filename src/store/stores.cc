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

std::vector<const PartStore*> StoresNamed(const std::string& copy_method) {
  if (copy_method == kAutoMethod) return {&LocalStore(), &TarStore()};
  for (const auto& store : kStores) {
    if (store().name() == copy_method) return {&store()};
  }
  throw Error(ErrorKind::kUsage, "there is no copy method " + copy_method, "upgrade partload");
}

const PartStore& StoreFor(Nodes& nodes, const Replica& replica) {
  for (const PartStore* store : StoresNamed(nodes.options().copy_method)) {
    if (store->Reaches(nodes, replica)) return *store;
  }
  // The user chose the local store on another machine, or for another replica.
  return TarStore();
}

void ProveLocalOnDemand(Nodes& nodes, const Plan& plan, ServerSees server_sees, Notify notify) {
  const std::vector<const PartStore*> stores = StoresNamed(nodes.options().copy_method);
  if (std::ranges::count(stores, &LocalStore()) == 0) return;
  nodes.SetLocalTest([&nodes, plan = std::make_shared<const Plan>(plan),
                      server_sees = std::move(server_sees), notify = std::move(notify),
                      named = stores.size() == 1](const Replica& replica) {
    return IsLocalFolder({*plan, nodes, replica, server_sees, named}, notify);
  });
}

}  // namespace partload::store
