#pragma once

// The operations of the S3 API that a device needs. Each function is one attempt for a
// RequestRunner, and distrusts its answer: a proxy's login page also comes with status 200.

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/device/detail/s3/client.hpp"

namespace shardwell::detail::s3 {

/// Throws TransientError unless `text` is a decimal number.
inline std::uint64_t parse_size(std::string_view text) {
  std::uint64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc{} || end != text.data() + text.size())
    throw TransientError{"the answer does not give a size", EPROTO};
  return size;
}

/// Returns the XML of a successful answer. S3 may put an error there, once it has sent the status.
inline XmlElement read_document(const HttpAnswer& answer) {
  XmlElement root = parse_xml(answer.body);
  if (root.name == "Error") {
    const ServerError error{answer.status, root.text_of("Code"), root.text_of("Message")};
    // A late error is about the whole request, and must not pass for the absence of its objects.
    if (error.is_absence()) throw Refusal{error};
    throw_error(error);
  }
  return root;
}

/// Throws TransientError with `cause` unless the answer is about an object, as only S3's can be.
inline void require_etag(const HttpAnswer& answer, const char* cause) {
  if (answer.status != 200 || answer.header("etag").empty()) throw TransientError{cause, EPROTO};
}

/// Returns `size` bytes from `offset`, or fewer if the object ends first. `size` is not zero.
inline Buffer get_object(Client& client, const std::string& key, std::uint64_t offset,
                         std::size_t size, Watch& watch) {
  constexpr std::uint64_t kLastOffset = std::numeric_limits<std::int64_t>::max() / 2;
  const std::uint64_t first = std::min(offset, kLastOffset);
  const std::uint64_t last = first + std::min<std::uint64_t>(size - 1, kLastOffset - first);
  const Headers range{{"range", "bytes=" + std::to_string(first) + "-" + std::to_string(last)}};
  HttpAnswer answer;
  try {
    answer =
        client.call({.method = "GET", .key = key, .headers = range, .most_bytes = size}, watch);
  } catch (const Refusal& refusal) {
    if (refusal.status() != 416) throw;
    return {};
  }
  if (answer.is_too_long || (answer.status != 206 && offset != 0 && !answer.body.empty()))
    throw IoError{"the server sent more than the range that was asked for", EPROTO};
  if (answer.status != 206) {
    require_etag(answer, "the answer is not the object");
    return std::move(answer.body);
  }
  const std::string sent = answer.header("content-range");
  const std::uint64_t end = first + answer.body.size();
  const std::string received =
      "bytes " + std::to_string(first) + "-" + std::to_string(end - 1) + "/";
  if (!sent.starts_with(received) || (end != last + 1 && sent != received + std::to_string(end)))
    throw TransientError{"the server sent another range than was asked for", EPROTO};
  return std::move(answer.body);
}

/// Returns the answer that has an object's size and metadata in its headers.
inline HttpAnswer head_object(Client& client, const std::string& key, Watch& watch) {
  const Call head{.method = "HEAD", .key = key};
  try {
    HttpAnswer answer = client.call(head, watch);
    require_etag(answer, "the answer is not about the object");
    return answer;
  } catch (const Refusal& refusal) {
    // The answer to a HEAD has no error code, so let a GET find it.
    get_object(client, key, 0, 1, watch);
    throw TransientError{cause_of(refusal), EIO};
  }
}

/// Describes an upload for `put_object`. Its checksum is computed once, for all attempts.
inline Call upload_of(std::string key, Block bytes, Headers headers = {}) {
  headers["content-md5"] = content_md5(bytes);
  return {.method = "PUT", .key = std::move(key), .headers = std::move(headers), .body = bytes};
}

inline void put_object(Client& client, const Call& upload, Watch& watch) {
  const HttpAnswer answer = client.call(upload, watch);
  if (!answer.body.empty()) read_document(answer);
  require_etag(answer, "the answer does not confirm the upload");
}

/// Does nothing if the object is absent.
inline void delete_object(Client& client, const std::string& key, Watch& watch) {
  try {
    const HttpAnswer answer = client.call({.method = "DELETE", .key = key}, watch);
    if (answer.body.empty()) return;
    read_document(answer);
    throw TransientError{"the answer does not confirm the deletion", EPROTO};
  } catch (const NotFound&) {
    return;
  }
}

/// The most keys that `delete_objects` takes.
inline constexpr std::size_t kMostDeletedAtOnce = 1000;

/// Throws unless `answer` confirms that all `keys` are deleted. If the server failed at some of
/// them, this leaves only those in `keys` for the next attempt.
inline void check_deletion(const HttpAnswer& answer, std::vector<std::string>& keys) {
  const XmlElement result = read_document(answer);
  if (result.name != "DeleteResult")
    throw TransientError{"the answer does not confirm the deletion", EPROTO};

  std::vector<std::string> failed;
  std::optional<ServerError> worst;
  for (const XmlElement& item : result.children) {
    const std::string key = item.text_of("Key");
    const ServerError error{200, item.text_of("Code"), key + ": " + item.text_of("Message")};
    if (item.name != "Error" || error.is_absence()) continue;
    failed.push_back(key);
    if (!worst || (worst->may_pass() && !error.may_pass())) worst = error;
  }
  if (!worst) return;
  // The keys in an answer are only ever compared. What is deleted is what the caller named.
  const auto was_sent = [&](const std::string& key) { return std::ranges::count(keys, key) != 0; };
  if (std::ranges::all_of(failed, was_sent)) keys = std::move(failed);
  throw_error(*worst);
}

/// Deletes `keys`, which have no control characters. Throws as `check_deletion` does.
inline void delete_objects(Client& client, std::vector<std::string>& keys, Watch& watch) {
  std::string body =
      R"(<Delete xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><Quiet>true</Quiet>)";
  for (const std::string& key : keys) body += "<Object>" + xml_element("Key", key) + "</Object>";
  body += "</Delete>";
  const Headers headers{{"content-md5", content_md5(as_block(body))},
                        {"content-type", "application/xml"}};
  const HttpAnswer answer = client.call(
      {.method = "POST", .query = {{"delete", ""}}, .headers = headers, .body = as_block(body)},
      watch);
  check_deletion(answer, keys);
}

/// The names directly under a prefix, each with its size, or with nothing if it is a folder.
using Entries = std::map<std::string, std::optional<std::uint64_t>>;

/// How far a listing has come.
struct ListPosition {
  std::string token;
  bool is_at_end = false;
};

/// Returns the entries in the answer to a listing at `position`, and moves that on.
inline Entries read_listing(const HttpAnswer& answer, const std::string& prefix,
                            ListPosition& position) {
  const XmlElement page = read_document(answer);
  const std::string is_truncated = lower_case(page.text_of("IsTruncated"));
  if (is_truncated != "true" && is_truncated != "false")
    throw TransientError{"the answer is not a list of objects", EPROTO};

  const bool is_encoded = page.text_of("EncodingType") == "url";
  const auto name_in = [&](std::string key) {
    if (is_encoded) {
      std::ranges::replace(key, '+', ' ');
      key = percent_decoded(key);
    }
    if (!key.starts_with(prefix))
      throw IoError{"the server listed a key from another folder", EPROTO};
    return key.substr(prefix.size());
  };
  Entries entries;
  for (const XmlElement& item : page.children) {
    if (item.name == "Contents") {
      entries[name_in(item.text_of("Key"))] = parse_size(item.text_of("Size"));
    } else if (item.name == "CommonPrefixes") {
      const std::string name = name_in(item.text_of("Prefix"));
      entries.try_emplace(name.substr(0, name.find_last_not_of('/') + 1));
    }
  }
  entries.erase("");  // Some tools mark a folder with an empty object.

  const std::string next = page.text_of("NextContinuationToken");
  if (is_truncated == "true" && (next.empty() || next == position.token))
    throw IoError{"the server cut a list short", EPROTO};
  position = {next, is_truncated == "false"};
  return entries;
}

/// Returns the page of a listing at `position`, and moves that on.
inline Entries list_objects(Client& client, const std::string& prefix, ListPosition& position,
                            Watch& watch) {
  Query query{{"list-type", "2"}, {"prefix", prefix}, {"delimiter", "/"}, {"encoding-type", "url"}};
  if (!position.token.empty()) query["continuation-token"] = position.token;
  return read_listing(client.call({.method = "GET", .query = query}, watch), prefix, position);
}

/// Does nothing if this account has the bucket already.
inline void create_bucket(Client& client, Watch& watch) {
  const std::string region = client.address().region;
  const std::string body =
      region == "us-east-1" || region == "auto"
          ? ""
          : R"(<CreateBucketConfiguration xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)" +
                xml_element("LocationConstraint", region) + "</CreateBucketConfiguration>";
  try {
    read_document(client.call({.method = "PUT", .body = as_block(body)}, watch));
  } catch (const Refusal& refusal) {
    if (!refusal.owns_bucket()) throw;
  }
}

/// Whether versioning is on or suspended. A bucket keeps old versions in both states.
inline bool has_versioning(Client& client, Watch& watch) {
  const Call call{.method = "GET", .query = {{"versioning", ""}}};
  const HttpAnswer answer = client.call(call, watch);
  const XmlElement found = read_document(answer);
  if (found.name != "VersioningConfiguration")
    throw Refusal{{answer.status, "NotImplemented", "the answer is not about versioning"}};
  return !found.text_of("Status").empty();
}

}  // namespace shardwell::detail::s3
