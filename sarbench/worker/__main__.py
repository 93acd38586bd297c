"""A variant's process: `CHANNEL LIFELINE`, two sockets that its supervisor hands down."""

import sys

from sarbench.worker.serving import serve

if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]))
