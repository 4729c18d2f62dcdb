#pragma once

#include <string>

#include "store/delivery.h"
#include "store/node_trial.h"
#include "store/part_store.h"
#include "store/shell/node.h"

namespace partload::store {

// Puts parts in detached/ through a shell on the node. Subclasses differ in how the bytes travel.
class SshStore : public PartStore {
 public:
  std::string description() const override { return name() + " over SSH"; }
  bool uses_ssh() const override { return true; }
  Finding Examine(const StoreCheck& check) const final;
  void Deliver(const Shipment& shipment) const final;

 private:
  virtual CopyNeeds Needs(const Node& node) const = 0;
  // For the precheck: copies something into the node's directory `into`, unless Needs() says all.
  virtual RunResult TryCopy(Node& node, const std::string& into) const = 0;
  // Runs OpenInboxScript(), and copies the parts into the inbox under their staged names.
  virtual void Send(const Delivery& delivery, Node& node) const = 0;
};

// The start of a script that stops at its first failure, runs in detached/, and has $inbox.
std::string ScriptStart(const Delivery& delivery);

// A script that checks the free space, makes the inbox and enters it.
std::string OpenInboxScript(const Delivery& delivery);

// Verifies and syncs the parts in the inbox, gives them their staged names, and removes the inbox.
void VerifyAndPublish(const Delivery& delivery, Node& node);

// Explains the failure of that script, or of a program that copies. `step` names it.
void ThrowIfStepFailed(const Delivery& delivery, const std::string& step, const RunResult& result);

}  // namespace partload::store
