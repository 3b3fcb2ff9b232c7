"""Multicast on the loopback interface, and a client written from docs/formats/multicast.md."""

import contextlib
import hashlib
import hmac
import io
import random
import secrets
import select
import socket
import struct
import threading

from support.encrypted_reader import decompress, derive, read_varint, unseal

LOOPBACK = "127.0.0.1"
PORT = 7387
SO_RCVBUFFORCE = 33


def own_channel():
    """Returns the arguments for a group on loopback that no other test uses."""
    group = ".".join(map(str, [239, *secrets.token_bytes(3)]))
    return {"interface": "lo", "group": group}


def flags(channel):
    """Returns a channel as options of a command."""
    return [f"--{name}={value}" for name, value in channel.items()]


def joined(channel, port):
    """Returns a socket that hears `port` of the channel's group, and sends on loopback only."""
    address = socket.inet_aton(LOOPBACK)
    member = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    member.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    member.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    # The usual net.core.rmem_max is so small that a thread which runs late would lose packets.
    with contextlib.suppress(PermissionError):
        member.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 4 << 20)
    member.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, address)
    member.bind((channel["group"], port))
    membership = socket.inet_aton(channel["group"]) + address
    member.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
    member.settimeout(60)
    return member


@contextlib.contextmanager
def lossy_links(channel, count, loss, lost_piece=None):
    """Yields `count` channels, and a list of all the packets that the sender on `channel` sends.

    Each new channel is joined to `channel` by a link that spoils the share `loss` of the packets,
    in both directions. Most of those are lost, and the others arrive damaged. No block of the
    piece with the number `lost_piece` gets through.
    """
    ends = [own_channel() for _ in range(count)]
    heard, chance, is_over = [], random.Random(1), threading.Event()

    def carry(via, packet, to):
        if chance.random() >= loss:
            via.sendto(packet, to)
        elif chance.random() < 0.2:
            via.sendto(packet[:25] + bytes([packet[25] ^ 1]) + packet[26:], to)

    def relay(downward, upward):
        while (
            ready := select.select([downward, *upward], [], [], 0.02)[0]
        ) or not is_over.is_set():
            for member in ready:
                packet = member.recv(65536)
                if member is downward:
                    heard.append(packet)
                    if int.from_bytes(packet[21:25], "little") == lost_piece:
                        continue
                    for end in ends:
                        carry(member, packet, (end["group"], PORT))
                else:
                    carry(member, packet, (channel["group"], PORT + 1))

    with contextlib.ExitStack() as stack:
        downward = stack.enter_context(joined(channel, PORT))
        upward = [stack.enter_context(joined(end, PORT + 1)) for end in ends]
        thread = threading.Thread(target=relay, args=(downward, upward))
        thread.start()
        stack.callback(thread.join)
        stack.callback(is_over.set)
        yield ends, heard


class Client:
    """Fetches an image from a sender that has no other receiver, over a link with no loss."""

    def __init__(self, member, digest, key=None):
        self.member, self.digest, self.key = member, digest, key
        self.master = key or bytes(32)
        self.run = self.heard = 0
        self._ask(b"")
        assert self._next() == b""

    def _hash(self, purpose, message):
        return hmac.digest(derive(self.master, f"multicast {purpose}"), message, "sha256")

    def _ask(self, needs):
        body = b"SWMR\1" + struct.pack("<QQQQBB", 1, self.run, self.heard, 0, 0, 0) + needs
        tag = self._hash(f"packet {self.digest}", body)[:16]
        self.member.sendto(body + tag, (self.member.getsockname()[0], PORT + 1))

    def receive(self):
        return self.member.recv(65536)

    def _next(self):
        packet = self.receive()
        assert packet[:5] == b"SWMD\1"
        assert packet[-16:] == self._hash(f"packet {self.digest}", packet[:-16])[:16]
        self.run, sequence = struct.unpack_from("<QQ", packet, 5)
        assert sequence == self.heard + 1
        self.heard = sequence
        return packet[21:-16]

    def blocks(self, number, count=0xFFFF):
        """Asks for blocks of a piece, and returns its packed size and the blocks by index."""
        self._ask(struct.pack("<IH", number, count))
        found = {}
        while packet := self._next():
            piece, size, index = struct.unpack_from("<IIH", packet)
            assert piece == number
            found[index] = packet[10:]
        return size, found

    def piece(self, number):
        size, blocks = self.blocks(number)
        packed = b"".join(blocks[index] for index in range(len(blocks)))[:size]
        if self.key:
            packed = unseal(derive(self.key, "multicast seal"), packed, b"")
        stream = io.BytesIO(packed)
        size, rest = read_varint(stream), stream.read()
        return rest if len(rest) == size else decompress(rest, size)

    def image(self):
        """Returns the whole disk, with zeros for its free space, and checks every hash."""
        head = self.piece(0)
        name = self._hash("digest", head)[:28]
        assert (name + self._hash("check", name)[:4]).hex() == self.digest
        manifest = self.piece(1)
        assert head == b"SWMH\1\1" + hashlib.sha256(manifest).digest()
        stream = io.BytesIO(manifest)
        assert stream.read(5) == b"SWMM\1"
        disk = bytearray(read_varint(stream))
        assert stream.read(1) in (b"\0", b"\1")
        assert stream.read(read_varint(stream)).startswith(b"SWAM\1")

        def place(after, piece, start):
            offset, size = after + read_varint(stream), read_varint(stream)
            disk[offset : offset + size] = piece[start : start + size]
            return offset + size, start + size

        number, end = 2, 0
        while hashes := stream.read(40):
            piece, start, repeat_end = self.piece(number), 0, 0
            first = hashlib.sha256(piece[:4096]).digest()
            assert hashes == hashlib.sha256(piece).digest() + first[:8]
            for _ in range(read_varint(stream)):
                end, start = place(end, piece, start)
            for _ in range(read_varint(stream)):
                repeat_end, _ = place(repeat_end, piece, read_varint(stream))
            number += 1
        return disk
