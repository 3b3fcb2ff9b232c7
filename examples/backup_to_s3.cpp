// Backs up a folder to S3, and restores it as another machine would, from the bucket alone.
// Link with shardwell::store and shardwell::s3, and run it with an empty folder of a bucket:
//
//   AWS_ACCESS_KEY_ID=... AWS_SECRET_ACCESS_KEY=... backup_to_s3 s3://my-bucket/example

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>

#include <shardwell/archive.hpp>
#include <shardwell/device/s3.hpp>

namespace fs = std::filesystem;

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "usage: backup_to_s3 s3://BUCKET/FOLDER\n";
    return 2;
  }
  const std::string url = arguments[1];
  std::string name = fs::temp_directory_path() / "shardwell-example-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return 1;
  const fs::path work = name;
  fs::create_directory(work / "notes");
  std::ofstream{work / "notes/plan.txt"} << "Final text";

  const shardwell::StoreOptions options{.open_device = shardwell::s3_opener()};
  shardwell::Store::create(work / "store", {.devices = {{url}}}, options).backup({work / "notes"});

  fs::remove_all(work / "store");
  shardwell::Store::attach(work / "elsewhere", {url}, options).restore("latest", work / "restored");

  std::string text;
  std::getline(std::ifstream{work / "restored/plan.txt"}, text);
  std::cout << "restored: " << text << '\n';
  fs::remove_all(work);
  return text == "Final text" ? 0 : 1;
}
