#pragma once

// Once the catalog's folder is crowded, writers put their records in numbered pages inside it. A
// page is closed once a later one exists, so a refresh need not list it again. See
// docs/formats/large-stores.md.

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/catalog/detail/checkpoint.hpp"
#include "shardwell/catalog/detail/record_files.hpp"
#include "shardwell/catalog/detail/round_trips.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// A folder of records. Pages are grouped on shelves, so that no listing is long.
struct Page {
  static constexpr std::uint64_t kPerShelf = 64;
  static constexpr std::uint64_t kShelves = std::uint64_t{1} << 32U;

  Epoch epoch = 0;  ///< That of the latest checkpoint when it was opened.
  std::uint64_t number = 0;

  friend auto operator<=>(const Page&, const Page&) = default;

  /// The first page of the shelf that has this name in the catalog's folder, if it is a shelf's.
  static std::optional<Page> first_of_shelf(std::string_view name) {
    const std::size_t dot = name.find('.');
    if (dot == std::string_view::npos) return std::nullopt;
    const auto epoch = parse_number(name.substr(0, dot));
    const auto shelf = parse_number(name.substr(dot + 1));
    if (!epoch || !shelf || *shelf >= kShelves) return std::nullopt;
    return Page{*epoch, *shelf * kPerShelf};
  }

  [[nodiscard]] std::string shelf() const {
    return join_path(kCatalogFolder,
                     std::to_string(epoch) + "." + std::to_string(number / kPerShelf));
  }

  [[nodiscard]] std::string folder() const {
    return join_path(shelf(), std::to_string(number % kPerShelf));
  }
};

/// The folder of a page, or the catalog's own.
inline std::string folder_of(const std::optional<Page>& page) {
  return page ? page->folder() : kCatalogFolder;
}

/// One copy of a record on a device.
struct RecordFile {
  RecordId id;
  std::optional<Page> page{};
  bool is_second = false;  ///< Whether it is the second copy that a lone device keeps.

  friend auto operator<=>(const RecordFile&, const RecordFile&) = default;

  [[nodiscard]] std::string path() const {
    return join_path(folder_of(page), id.hex()) + (is_second ? kCopySuffix : "");
  }
};

/// Returns the pages from `first` on, in any order. `names` are those in the catalog's folder.
inline std::vector<Page> list_pages(const Device& device, const std::vector<std::string>& names,
                                    const Page& first = {}) {
  std::vector<Page> shelves;
  for (const std::string& name : names) {
    const auto shelf = Page::first_of_shelf(name);
    if (shelf && first < Page{shelf->epoch, shelf->number + Page::kPerShelf})
      shelves.push_back(*shelf);
  }
  std::vector<std::vector<std::string>> listed(shelves.size());
  ask_each(device, shelves.size(),
           [&](std::size_t i) { listed[i] = list_inner_folder(device, shelves[i].shelf()); });
  std::vector<Page> pages;
  for (std::size_t i = 0; i < shelves.size(); ++i) {
    for (const std::string& name : listed[i]) {
      const auto number = parse_number(name);
      if (!number || *number >= Page::kPerShelf) continue;
      const Page page{shelves[i].epoch, shelves[i].number + *number};
      if (page >= first) pages.push_back(page);
    }
  }
  return pages;
}

/// Returns, in order, the records in the catalog's folder and in the pages from `first` on. `names`
/// are those in that folder. Each epoch's last page that has a record is listed before the
/// others, so that they were closed by the time they are listed.
inline std::vector<RecordFile> list_records(const Device& device,
                                            const std::vector<std::string>& names,
                                            const Page& first = {}) {
  const auto files_in = [](const std::optional<Page>& page,
                           const std::vector<std::string>& inside) {
    std::vector<RecordFile> files;
    for (const std::string& name : inside) {
      if (const auto id = record_named(name))
        files.push_back({*id, page, name.ends_with(kCopySuffix)});
    }
    return files;
  };
  std::vector<Page> pages = list_pages(device, names, first);
  std::ranges::sort(pages, std::greater{});
  std::vector<std::optional<std::vector<RecordFile>>> listed(pages.size());
  const auto list = [&](std::size_t i) -> const std::vector<RecordFile>& {
    return listed[i] ? *listed[i]
                     : listed[i].emplace(
                           files_in(pages[i], list_inner_folder(device, pages[i].folder())));
  };
  std::vector<std::size_t> tops;
  for (std::size_t i = 0; i < pages.size(); ++i) {
    if (i == 0 || pages[i].epoch != pages[i - 1].epoch) tops.push_back(i);
  }
  tops.push_back(pages.size());
  ask_each(device, tops.size() - 1, [&](std::size_t top) {
    for (std::size_t i = tops[top]; i < tops[top + 1] && list(i).empty();) ++i;
  });
  if (tops.size() - 1 < pages.size()) ask_each(device, pages.size(), list);
  std::vector<RecordFile> files = files_in({}, names);
  for (std::size_t i = 0; i < pages.size(); ++i)
    std::ranges::copy(list(i), std::back_inserter(files));
  std::sort(files.begin(), files.end());
  return files;
}

/// Every folder of a device that may hold records.
inline std::vector<std::string> record_folders(const Device& device) {
  auto folders = transformed(list_pages(device, device.list(kCatalogFolder)), &Page::folder);
  folders.emplace_back(kCatalogFolder);
  return folders;
}

}  // namespace shardwell::detail
