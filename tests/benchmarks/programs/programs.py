"""Whole programs, as their users write them. Each function sets one up and returns its step."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

Step = Callable[[], Any]
PROGRAMS: dict[str, Callable[[], Step]] = {}


def program(set_up: Callable[[np.random.Generator], Step]) -> None:
    def seeded() -> Step:
        keras.utils.set_random_seed(1)
        return set_up(np.random.default_rng(1))

    PROGRAMS[set_up.__name__] = seeded


def one_epoch(model: Any, *data: Any, **options: Any) -> Step:
    return lambda: model.fit(*data, verbose=0, shuffle=False, **options).history["loss"]


@program
def fine_tune_distilbert(rng: np.random.Generator) -> Step:
    """Each batch is padded to its longest sentence, so nearly every step has a new shape."""
    import tf_keras
    from transformers import TFAutoModelForSequenceClassification

    tf_keras.utils.set_random_seed(1)
    model = TFAutoModelForSequenceClassification.from_pretrained("distilbert/distilbert-base-uncased")
    model.compile(tf_keras.optimizers.SGD(1e-4))

    def examples() -> Any:
        for length in rng.integers(8, 48, 12):
            yield {"input_ids": rng.integers(1000, 20000, length), "attention_mask": np.ones(length)}, length % 2

    tokens = tf.TensorSpec([None], tf.int32)
    signature = ({"input_ids": tokens, "attention_mask": tokens}, tf.TensorSpec([], tf.int32))
    return one_epoch(model, tf.data.Dataset.from_generator(examples, output_signature=signature).padded_batch(4))


@program
def generate_distilgpt2(rng: np.random.Generator) -> Step:
    from transformers import TFAutoModelForCausalLM

    model = TFAutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    generate = tf.function(model.generate)
    prompt = tf.constant([[464, 2068, 7586, 21831, 18045, 625, 262]])
    return lambda: generate(prompt, attention_mask=tf.ones_like(prompt), max_new_tokens=16, pad_token_id=50256)


@program
def sample_with_hamiltonian_monte_carlo(rng: np.random.Generator) -> Step:
    import tensorflow_probability as tfp

    x = rng.normal(size=(500, 20)).astype("f")
    y = (x @ rng.normal(size=20) > 0).astype("f")

    def log_density(weights: tf.Tensor) -> tf.Tensor:
        likelihood = tfp.distributions.Bernoulli(logits=tf.matmul(weights, x, transpose_b=True)).log_prob(y)
        return tf.reduce_sum(tfp.distributions.Normal(0, 1).log_prob(weights), -1) + tf.reduce_sum(likelihood, -1)

    kernel = tfp.mcmc.HamiltonianMonteCarlo(log_density, step_size=0.02, num_leapfrog_steps=5)
    chain = tf.function(lambda start: tfp.mcmc.sample_chain(100, start, kernel=kernel, trace_fn=None, seed=(1, 2)))
    return lambda: tf.reduce_mean(chain(tf.zeros((4, 20))), (0, 1))


@program
def filter_with_kalman(rng: np.random.Generator) -> Step:
    import tensorflow_probability as tfp

    def noise(size: int) -> Any:
        return tfp.distributions.MultivariateNormalDiag(scale_diag=tf.ones(size))

    model = tfp.distributions.LinearGaussianStateSpaceModel(
        200, 0.9 * tf.eye(4), noise(4), rng.normal(size=(2, 4)).astype("f"), noise(2), noise(4))
    series = tf.constant(rng.normal(size=(8, 200, 2)), tf.float32)
    log_likelihood = tf.function(lambda observed: model.log_prob(observed))
    return lambda: log_likelihood(series)


@program
def fit_gru_tagger(rng: np.random.Generator) -> Step:
    """Padded batches with a mask, and dropout inside the loop."""
    sentences = tf.ragged.constant([rng.integers(1, 5000, n) for n in rng.integers(5, 60, 320)], tf.int32)
    data = tf.data.Dataset.from_tensor_slices(sentences).map(lambda words: (words, words % 9)).padded_batch(32)
    model = keras.Sequential([
        keras.Input((None,), dtype="int32"), layers.Embedding(5000, 48, mask_zero=True),
        layers.GRU(64, return_sequences=True, dropout=0.1, recurrent_dropout=0.1), layers.Dense(9, "softmax")])
    model.compile("rmsprop", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return one_epoch(model, data)


@program
def fit_transformer_on_any_length(rng: np.random.Generator) -> Step:
    words = keras.Input((None,), dtype="int32")
    x = layers.Embedding(2000, 64)(words)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(64)(layers.Dense(128, "gelu")(x)))
    model = keras.Model(words, layers.Dense(4, "softmax")(layers.GlobalAveragePooling1D()(x)))
    model.compile("adamw", "sparse_categorical_crossentropy")
    labels = np.arange(16) % 4
    return lambda: [model.train_on_batch(rng.integers(0, 2000, (16, n), "int32"), labels)
                    for n in rng.integers(20, 200, 12)]


@program
def train_variational_autoencoder(rng: np.random.Generator) -> Step:
    encoder = keras.Sequential([keras.Input((784,)), layers.Dense(256, "relu"), layers.Dense(32)])
    decoder = keras.Sequential([keras.Input((16,)), layers.Dense(256, "relu"), layers.Dense(784)])
    optimizer, weights = keras.optimizers.Adam(clipnorm=1.0), encoder.weights + decoder.weights
    generator = tf.random.Generator.from_seed(1)
    pictures = tf.constant(rng.random((10, 128, 784), "f"))

    @tf.function
    def step(x: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            mean, log_variance = tf.split(encoder(x), 2, 1)
            logits = decoder(mean + tf.exp(log_variance / 2) * generator.normal(tf.shape(mean)))
            error = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(x, logits), 1)
            loss = tf.reduce_mean(error + tf.reduce_sum(tf.exp(log_variance) + mean**2 - log_variance, 1) / 2)
        optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    return lambda: [step(batch) for batch in pictures]


@program
def train_physics_informed_network(rng: np.random.Generator) -> Step:
    """The loss holds a second derivative."""
    network = keras.Sequential([keras.Input((2,)), *(layers.Dense(32, "tanh") for _ in range(4)), layers.Dense(1)])
    optimizer = keras.optimizers.Adam()
    x, t = (tf.constant(rng.random((2000, 1), "f")) for _ in range(2))

    @tf.function
    def step() -> tf.Tensor:
        u = network(tf.concat([x, t], 1))
        by_x, by_t = tf.gradients(u, [x, t])
        loss = tf.reduce_mean((by_t + u * by_x - 0.01 * tf.gradients(by_x, x)[0]) ** 2 + (u - tf.sin(3 * x)) ** 2)
        optimizer.apply(tf.gradients(loss, [w.value for w in network.weights]), network.weights)
        return loss

    return lambda: [step() for _ in range(5)]


@program
def act_and_learn_q_values(rng: np.random.Generator) -> Step:
    """Many calls on one observation, and now and then an update."""
    online, target = (
        keras.Sequential([keras.Input((8,)), layers.Dense(64, "relu"), layers.Dense(64, "relu"), layers.Dense(4)])
        for _ in range(2))
    optimizer = keras.optimizers.Adam()
    act = tf.function(lambda state: tf.argmax(online(state[None])[0]))

    @tf.function
    def learn(states: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
        goal = 1 + 0.9 * tf.reduce_max(target(states), 1)
        with tf.GradientTape() as tape:
            loss = keras.losses.huber(goal, tf.gather(online(states), actions, batch_dims=1))
        optimizer.apply(tape.gradient(loss, online.weights), online.weights)
        return loss

    def play() -> tf.Tensor:
        states = rng.normal(size=(32, 8)).astype("f")
        return learn(states, np.array([act(state) for state in states]))

    return play


@program
def detect_in_images_of_any_size(rng: np.random.Generator) -> Step:
    backbone = keras.Sequential([
        keras.Input((None, None, 3)), *(layers.Conv2D(n, 3, 2, "same", activation="silu") for n in (16, 32, 64)),
        layers.Conv2D(5, 1)])

    @tf.function(input_signature=[tf.TensorSpec([None, None, 3], tf.uint8)])
    def detect(image: tf.Tensor) -> tf.Tensor:
        cells = tf.sigmoid(tf.reshape(backbone(tf.cast(image[None], tf.float32) / 255), [-1, 5]))
        scores, best = tf.math.top_k(cells[:, 4], 50)
        boxes = tf.gather(cells[:, :4], best)
        tf.image.non_max_suppression(tf.concat([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], 1), scores, 10)
        return scores

    photograph = rng.integers(0, 256, (400, 400, 3), np.uint8)
    return lambda: [detect(photograph[:rows, :columns]) for rows, columns in rng.integers(200, 400, (20, 2))]
