// Takes two snapshots of a folder, loses two of six devices, and reads both snapshots back.
// Link with shardwell::store.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>

#include <shardwell/archive.hpp>

namespace fs = std::filesystem;

int main() {
  std::string name = fs::temp_directory_path() / "shardwell-example-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return 1;
  const fs::path work = name;
  fs::create_directory(work / "notes");

  auto store = shardwell::Store::create(work / "store", {.code = "rs:4+2"});
  std::ofstream{work / "notes/plan.txt"} << "Draft";
  const shardwell::BackupReport monday = store.backup({work / "notes"});
  std::ofstream{work / "notes/plan.txt"} << "Final text";
  store.backup({work / "notes"}, {.tags = {{"reviewed", "yes"}}});

  fs::remove_all(work / "store/devices/0");
  fs::remove_all(work / "store/devices/3");

  for (auto next = store.diff(monday.id, "latest"); const auto change = next();) {
    std::cout << change->entry.path << " changed\n";
  }
  std::string draft;
  store.read(monday.id, "plan.txt",
             [&](shardwell::Block bytes) { draft += shardwell::as_text(bytes); });
  store.restore("latest", work / "restored");
  for (const std::string& warning : store.warnings()) std::cout << "warning: " << warning << '\n';

  const bool whole = draft == "Draft" && fs::file_size(work / "restored/plan.txt") == 10;
  fs::remove_all(work);
  return whole ? 0 : 1;
}
