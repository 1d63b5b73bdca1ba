"""Takes TensorFlow's number of intra-op threads, and prints how many threads compiling and launching start."""

import os
import sys

import frit
import tensorflow as tf

tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[1]))
x = tf.ones([1 << 20])
tf.function(tf.tanh)(x)  # Too small for a cluster, so it starts only TensorFlow's own threads.
assert frit.stats()["launches"] == 0
before = set(os.listdir("/proc/self/task"))

function = tf.function(lambda x: tf.tanh(x * 2) + tf.exp(x))
for _ in range(3):
    function(x)
assert frit.stats()["launches"] == 3
print(len(set(os.listdir("/proc/self/task")) - before))
