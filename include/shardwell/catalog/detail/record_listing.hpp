#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/pages.hpp"
#include "shardwell/core/detail/cow_map.hpp"

namespace shardwell::detail {

/// What one device has listed.
struct DeviceRecords {
  std::string name;  ///< Recognises the device in a later refresh, which opens it anew.
  std::shared_ptr<Device> device;
  std::string location{};           ///< Names the device in a message.
  std::vector<RecordFile> files{};  ///< In order.
};

/// Says which device has which copies of each record. It is cheap to copy, and a later refresh can
/// `extend` it by listing only the pages that were still open.
class RecordListing {
 public:
  /// Where a copy of a record is.
  struct Copy {
    std::shared_ptr<Device> device;
    std::string path;
  };

  RecordListing() = default;

  /// `devices` have listed every page, and come in the order in which they should be read.
  explicit RecordListing(std::vector<DeviceRecords> devices) {
    for (DeviceRecords& one : devices) {
      for (const RecordFile& file : one.files) add(file, devices_.size());
      devices_.push_back({std::move(one)});
    }
  }

  /// The listed records, as pairs of an id and a list with an item for each copy.
  [[nodiscard]] const auto& records() const noexcept { return records_; }
  [[nodiscard]] bool contains(const RecordId& id) const { return records_.contains(id); }

  /// Stays the same through `extend`, and is unique otherwise.
  [[nodiscard]] std::uint64_t serial() const noexcept { return serial_; }

  /// The copies of a listed record.
  [[nodiscard]] std::vector<Copy> copies(const RecordId& id) const {
    return transformed(records_.at(id), [&](const Place& place) {
      return Copy{devices_[place.device].device, place.file(id).path()};
    });
  }

  /// Names the first copy of a listed record for a message, with its device.
  [[nodiscard]] std::string describe(const RecordId& id) const {
    const Place& place = records_.at(id).front();
    return place.file(id).path() + " on " + devices_[place.device].location;
  }

  /// The copies of a record that `device` has listed.
  [[nodiscard]] std::vector<RecordFile> files_on(const std::shared_ptr<Device>& device,
                                                 const RecordId& id) const {
    std::vector<RecordFile> files;
    const auto found = records_.find(id);
    if (found == records_.end()) return files;
    for (const Place& place : found->second) {
      if (devices_[place.device].device == device) files.push_back(place.file(id));
    }
    return files;
  }

  [[nodiscard]] bool lists(const std::shared_ptr<Device>& device, const RecordFile& file) const {
    return std::ranges::count(files_on(device, file.id), file) != 0;
  }

  /// The copies of a record that `device` should have, in a store of this many `devices`. They are
  /// beside the one that it has or, failing that, where another device has it.
  [[nodiscard]] std::vector<RecordFile> files_due_on(const std::shared_ptr<Device>& device,
                                                     const RecordId& id,
                                                     std::size_t devices) const {
    const std::vector<RecordFile> own = files_on(device, id);
    std::optional<Page> page;
    if (contains(id)) page = own.empty() ? records_.at(id).front().page : own.front().page;
    std::vector<RecordFile> files{{id, page}};
    if (devices == 1) files.push_back({id, page, true});
    return files;
  }

  /// Works out which page is open on each device: its last of the epoch of its latest checkpoint.
  /// `epoch_of(id)` gives the epoch of a checkpoint, and zero for any other record.
  template <class EpochOf>
  void close_pages(EpochOf epoch_of) {
    for (Listed& one : devices_) {
      Page& open = one.open_page;
      for (const RecordFile& file : one.files) {
        if (!file.page) open = std::max(open, Page{epoch_of(file.id)});
      }
      for (const RecordFile& file : one.files) {
        if (file.page && file.page->epoch == open.epoch) open = std::max(open, *file.page);
      }
      std::erase_if(one.files,
                    [&](const RecordFile& file) { return file.page && *file.page < open; });
    }
  }

  /// Whether any device has listed a page.
  [[nodiscard]] bool has_pages() const noexcept { return has_pages_; }

  /// The first page that the device must list for `extend`, or nothing if it has not been listed.
  [[nodiscard]] std::optional<Page> open_page_of(const std::string& name) const {
    const auto found = std::ranges::find(devices_, name, &Listed::name);
    return found == devices_.end() ? std::nullopt : std::optional{found->open_page};
  }

  [[nodiscard]] Page open_page_of(const std::shared_ptr<Device>& device) const {
    const auto found = std::ranges::find(devices_, device, &Listed::device);
    return found == devices_.end() ? Page{} : found->open_page;
  }

  /// The latest page that is open on any device. Earlier ones must get no new records.
  [[nodiscard]] Page open_page() const {
    Page latest;
    for (const Listed& one : devices_) latest = std::max(latest, one.open_page);
    return latest;
  }

  /// The most records that any device has in an open page, or in the catalog's own folder.
  [[nodiscard]] std::size_t count_in(const std::optional<Page>& page) const {
    std::ptrdiff_t most = 0;
    for (const Listed& one : devices_) {
      most = std::max(most, std::ranges::count_if(one.files, [&](const RecordFile& file) {
                        return file.page == page && !file.is_second;
                      }));
    }
    return static_cast<std::size_t>(most);
  }

  /// Adds what `devices` have listed from their open pages on. Returns false, and must then be
  /// discarded, unless they are the same devices as before and have lost no file.
  bool extend(std::vector<DeviceRecords> devices) {
    if (devices.size() != devices_.size()) return false;
    for (DeviceRecords& now : devices) {
      const auto before = std::ranges::find(devices_, now.name, &Listed::name);
      if (before == devices_.end() || !std::ranges::includes(now.files, before->files))
        return false;
      std::vector<RecordFile> added;
      std::ranges::set_difference(now.files, before->files, std::back_inserter(added));
      for (const RecordFile& file : added)
        add(file, static_cast<std::size_t>(before - devices_.begin()));
      *before = {std::move(now), before->open_page};
    }
    return true;
  }

 private:
  struct Place {
    std::optional<Page> page;
    std::uint32_t device = 0;  ///< An index into `devices_`.
    bool is_second = false;

    [[nodiscard]] RecordFile file(const RecordId& id) const { return {id, page, is_second}; }
  };

  /// After `close_pages`, `files` has only those that the next refresh lists again.
  struct Listed : DeviceRecords {
    Page open_page{};
  };

  static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> last{0};
    return ++last;
  }

  void add(const RecordFile& file, std::size_t device) {
    records_[file.id].push_back({file.page, static_cast<std::uint32_t>(device), file.is_second});
    has_pages_ = has_pages_ || file.page.has_value();
  }

  std::vector<Listed> devices_;
  CowMap<RecordId, std::vector<Place>> records_;
  bool has_pages_ = false;
  std::uint64_t serial_ = next_serial();
};

}  // namespace shardwell::detail
