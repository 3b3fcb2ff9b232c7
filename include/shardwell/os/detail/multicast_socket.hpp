#pragma once

// A UDP socket that talks to one IPv4 multicast group on one network interface.

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "shardwell/core/detail/handle.hpp"
#include "shardwell/os/detail/file.hpp"
#include "shardwell/os/detail/socket.hpp"

namespace shardwell::detail {

/// All that it sends goes to the group and leaves by the interface, whatever the routing table
/// says. It hears only what comes to the group by that interface. Not thread-safe.
class MulticastSocket {
 public:
  struct Settings {
    std::string interface;  ///< A name such as "eth0", or one of its IPv4 addresses.
    std::string group;
    std::uint16_t listen_port;
    std::uint16_t send_port;
    int ttl;
  };

  /// Throws InvalidArgument if the group is not one, or if the interface cannot be used.
  explicit MulticastSocket(const Settings& settings)
      : destination_{address_of(settings.group, settings.send_port)} {
    ip_mreqn membership = find_interface(settings.interface);
    membership.imr_multiaddr = destination_.sin_addr;
    const std::string name = "the group " + settings.group + " on " + settings.interface;
    const auto open = [] { return open_private_socket(AF_INET, SOCK_DGRAM, 0); };
    socket_ = File{system_call("open a socket for", name, open), name};
    set(IPPROTO_IP, IP_MULTICAST_IF, membership);
    set(IPPROTO_IP, IP_MULTICAST_TTL, settings.ttl);
    // By default a socket also hears the groups and interfaces that other programs have joined.
    set(IPPROTO_IP, IP_MULTICAST_ALL, 0);
    set(SOL_SOCKET, SO_REUSEADDR, 1);  // Several senders and receivers may share a machine.
    // Only a privileged process may have more than net.core.rmem_max. Others get that much.
    if (!try_set(SOL_SOCKET, SO_RCVBUFFORCE, kQueueBytes)) set(SOL_SOCKET, SO_RCVBUF, kQueueBytes);
    const sockaddr_in own = address_of(settings.group, settings.listen_port);
    system_call("listen to", name, [&] {
      return ::bind(socket_.descriptor(), reinterpret_cast<const sockaddr*>(&own), sizeof own);
    });
    set(IPPROTO_IP, IP_ADD_MEMBERSHIP, membership);
  }

  /// If the kernel has no room for the packet, or the interface is down or has lost its address,
  /// the packet is dropped, as the network might drop it. Other failures throw IoError, since they
  /// will not pass: a firewall forbids the packet, or the interface no longer exists.
  void send(Block packet) const {
    system_call("send to", socket_.path(), [&] {
      const auto sent =
          ::sendto(socket_.descriptor(), packet.data(), packet.size(), 0,
                   reinterpret_cast<const sockaddr*>(&destination_), sizeof destination_);
      return sent < 0 && is_transient(errno) ? 0 : sent;
    });
  }

  /// Returns a packet that has arrived, if any. Its bytes are valid until the next call.
  std::optional<Block> receive() {
    bool is_empty = false;
    const auto size = system_call("listen to", socket_.path(), [&] {
      const auto count = ::recv(socket_.descriptor(), packet_.data(), packet_.size(), MSG_DONTWAIT);
      is_empty = count < 0 && errno == EAGAIN;
      return is_empty ? 0 : count;
    });
    if (is_empty) return std::nullopt;
    return Block{packet_}.first(static_cast<std::size_t>(size));
  }

  /// Returns when a packet or a signal arrives, or after `seconds`, but within a second.
  void wait(double seconds) const {
    pollfd watched{socket_.descriptor(), POLLIN, 0};
    const timespec limit{0, static_cast<long>(std::clamp(seconds, 0.0, 0.999) * 1e9)};
    ::ppoll(&watched, 1, &limit, nullptr);
  }

 private:
  static constexpr int kQueueBytes = 4 << 20;
  static constexpr std::size_t kMostDatagramBytes = 65536;

  static bool is_transient(int number) {
    return number == ENOBUFS || number == ENOMEM || number == ENETDOWN || number == ENETUNREACH ||
           number == EHOSTUNREACH;
  }

  static sockaddr_in address_of(const std::string& group, std::uint16_t port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    if (::inet_pton(AF_INET, group.c_str(), &address.sin_addr) != 1 ||
        !IN_MULTICAST(ntohl(address.sin_addr.s_addr))) {
      throw InvalidArgument{"'" + group + "' is not an IPv4 multicast group, such as 239.255.1.2"};
    }
    return address;
  }

  static ip_mreqn find_interface(const std::string& wanted) {
    ifaddrs* first = nullptr;
    system_call("list", "the network interfaces", [&] { return ::getifaddrs(&first); });
    const Handle<ifaddrs, ::freeifaddrs> list{first};
    in_addr as_address{};
    const bool is_address = ::inet_pton(AF_INET, wanted.c_str(), &as_address) == 1;
    std::string usable;
    for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
      if (one->ifa_addr == nullptr || one->ifa_addr->sa_family != AF_INET) continue;
      const in_addr address = reinterpret_cast<const sockaddr_in*>(one->ifa_addr)->sin_addr;
      const auto index = static_cast<int>(::if_nametoindex(one->ifa_name));
      if ((one->ifa_flags & IFF_UP) == 0 || index == 0) continue;
      if (is_address ? address.s_addr == as_address.s_addr : wanted == one->ifa_name) {
        return {{}, address, index};
      }
      usable += (usable.empty() ? "" : ", ") + std::string{one->ifa_name};
    }
    throw InvalidArgument{"'" + wanted +
                          "' is not a network interface that is up and has an IPv4 address. " +
                          (usable.empty() ? "This machine has none" : "These are: " + usable)};
  }

  template <class Value>
  [[nodiscard]] bool try_set(int level, int option, const Value& value) const {
    return ::setsockopt(socket_.descriptor(), level, option, &value, sizeof value) == 0;
  }

  template <class Value>
  void set(int level, int option, const Value& value) const {
    system_call("join", socket_.path(), [&] { return try_set(level, option, value) ? 0 : -1; });
  }

  sockaddr_in destination_;
  File socket_;
  Buffer packet_ = Buffer(kMostDatagramBytes);
};

}  // namespace shardwell::detail
