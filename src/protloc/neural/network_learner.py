"""What the learners that train a network share: all but the network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.special import expit, softmax

from protloc.core.caching import cache_file, code_digest, digest
from protloc.core.errors import SetupError
from protloc.learning.base import Context, ImageLearner, Scores, set_numbers
from protloc.learning.class_distances import ClassDistances, novelty_weights
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import calibrate, subsample
from protloc.learning.validation import check_counts, check_positive
from protloc.neural.network import Network, best_device
from protloc.neural.training import Schedule, Training
from protloc.neural.weights import Weights
from protloc.stats.splits import inner_splits

#: An eighth of the groups is held out; up to a quarter, if that gives it one of every class.
FEWEST_PARTS, MOST_PARTS = 4, 8
MAX_DESCRIBED = 4000
MIN_BATCH = 4


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkLearner(ImageLearner):
    """The held-out groups that stop the training also calibrate it and set the novelty's scale."""

    multilabel = True

    epochs: int = 40
    #: Training stops after this many epochs without a lower held-out loss.
    patience: int = 12
    batch_size: int = 32
    learning_rate: float = 0.01
    random_state: int = 0

    def _sources(self) -> list[Weights]:
        """The pretrained weights that training starts from."""
        raise NotImplementedError

    def _build(self) -> Network:
        """The untrained network, from settings and fitted attributes alone."""
        raise NotImplementedError

    def _start(self, network: Network) -> None:
        """Load the pretrained weights."""
        raise NotImplementedError

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores:
        self._check_parameters()
        if len(X) < 2:
            raise ValueError("Batch normalisation cannot be trained on 1 sample.")
        truth = self._label_matrix(y)
        sets = set_numbers(truth)
        train, held = _hold_out(sets, context, self.random_state)
        self._train(X, truth, train, held)

        train = train[subsample(sets[train], MAX_DESCRIBED, self.random_state)]
        samples = np.r_[train, held]
        vectors, logits = self._network.describe(X[samples])
        self.scaler_ = Scaler().fit(vectors[: len(train)])
        vectors = self.scaler_.transform(vectors)
        self.distances_ = ClassDistances().fit(vectors[: len(train)], sets[train])
        measures, logits = (
            self.distances_.novelty_measures(vectors[len(train) :]),
            logits[len(train) :],
        )
        self.sign_weights_, self.slope_ = novelty_weights(measures), 1.0
        if not self.multilabel_ and len(np.unique(sets[held])) > 1:
            self.slope_ = calibrate(logits, truth[held].argmax(axis=1))[0]

        all_logits, all_measures = np.full(truth.shape, np.nan), np.full((len(X), 3), np.nan)
        all_logits[held], all_measures[held] = logits, measures
        return self._to_scores(all_logits, all_measures)

    def _check_parameters(self) -> None:
        check_counts(self, "epochs", "patience", "batch_size")
        check_positive(self, "learning_rate", at_most=1)
        if self.batch_size < MIN_BATCH:
            raise SetupError(f"The `batch_size` of `{self.kind}` must be {MIN_BATCH} or more")

    def _train(self, X: np.ndarray, truth: np.ndarray, train: np.ndarray, held: np.ndarray) -> None:
        sources = self._sources()
        #: The revision of each set of weights that it started from.
        self.started_from_ = {each.name: each.revision for each in sources}
        self.architectures_ = [each.architecture for each in sources]
        torch.manual_seed(self.random_state)
        network = self._build()
        self._start(network)
        schedule = Schedule(
            self.epochs,
            self.patience,
            self.batch_size,
            self.learning_rate,
            self.multilabel_,
            self.random_state,
        )
        settings = self.kind, self.get_params(), self.started_from_, code_digest()
        key = digest(X, truth, train, held, settings)
        training = Training(network, schedule, cache_file(key, ".safetensors"))
        best = training.run((X[train], truth[train]), (X[held], truth[held]))
        self.weights_ = {name: tensor.numpy() for name, tensor in best.items()}
        #: The training and the held-out loss of each epoch.
        self.losses_ = training.losses
        self.__dict__.pop("_network", None)

    @cached_property
    def _network(self) -> Network:
        """The fitted network, which needs no download."""
        network = self._build()
        network.load_state_dict({name: torch.from_numpy(w) for name, w in self.weights_.items()})
        return network.to(best_device())

    def _scores(self, X: np.ndarray) -> Scores:
        vectors, logits = self._network.describe(X)
        return self._to_scores(
            logits, self.distances_.novelty_measures(self.scaler_.transform(vectors))
        )

    def _to_scores(self, logits: np.ndarray, measures: np.ndarray) -> Scores:
        probability = expit(logits) if self.multilabel_ else softmax(self.slope_ * logits, axis=1)
        return Scores(probability, measures @ self.sign_weights_)

    def _attention(self, X: np.ndarray, labels: np.ndarray) -> np.ndarray:
        # A softmax ignores what all its logits share, so that is no evidence.
        shared = 0 if self.multilabel_ else labels.mean(axis=1, keepdims=True)
        return self._network.grad_cam(X, labels.astype(float) - shared)


def _hold_out(sets: np.ndarray, context: Context, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Samples to train on, and real samples of other groups, from as many classes as can be."""
    rarest = min(len(np.unique(context.groups[sets == each])) for each in np.unique(sets))
    splits = inner_splits(
        sets, context.groups, int(np.clip(rarest, FEWEST_PARTS, MOST_PARTS)), seed
    )
    train, held = max(
        splits,
        key=lambda split: len(np.unique(sets[split[1]])),
        default=(np.arange(len(sets)), np.arange(0)),
    )
    return train, held[~context.copies[held]]
