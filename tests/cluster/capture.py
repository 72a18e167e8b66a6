"""capture.py INTERFACE FILE: writes the packets to and from pods to FILE, until it is ended.

Run it in the cluster's own network, with `cluster exec`. FILE appears once the capture has begun.
"""

import socket
import sys
from pathlib import Path

EVERY_PROTOCOL = 3
SO_RCVBUFFORCE = 33
IPV4 = 0x0800
PODS = bytes([10, 244])


def main() -> None:
    interface, file = sys.argv[1:]
    # With protocol 0, the socket gets nothing before it is bound to the one interface.
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0) as tap:
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        tap.bind((interface, EVERY_PROTOCOL))
        with Path(file).open("wb", buffering=0) as out:
            while True:
                packet, (_, protocol, *_) = tap.recvfrom(1 << 17)
                source_network, destination_network = packet[12:14], packet[16:18]
                if protocol == IPV4 and PODS in (source_network, destination_network):
                    out.write(packet)


if __name__ == "__main__":
    main()
