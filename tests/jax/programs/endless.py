"""Waits for a loop that never ends."""

import os

import jax

try:
    result = jax.jit(lambda x: jax.lax.while_loop(lambda x: x < 2, jax.numpy.sin, x))(1.0)
    print("started", flush=True)
    result.block_until_ready()
except KeyboardInterrupt:
    print("interrupted", flush=True)
    os._exit(0)
