"""Waits for a loop that never ends."""

import os
import signal

import jax

# A job in the background starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

try:
    result = jax.jit(lambda x: jax.lax.while_loop(lambda x: x[0] < 2, jax.numpy.sin, x))(jax.numpy.ones(10000))
    print("started", flush=True)
    result.block_until_ready()
except KeyboardInterrupt:
    print("interrupted", flush=True)
    os._exit(0)
