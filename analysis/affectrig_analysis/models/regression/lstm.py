"""The LSTM of Kawamura et al. (2024), which reads sequences of ten windows. It needs the [lstm] extra."""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.models.regression.dataset import Dataset
from affectrig_analysis.models.regression.windows import SEQUENCE_WINDOWS, window_features

HIDDEN, DROPOUT, LEARNING_RATE, BATCH, EPOCHS = 64, 0.2, 0.001, 100, 50
PATIENCE = 6
VALIDATION_SHARE = 0.2


class _Network(nn.Module):
    def __init__(self, features: int, low: float, high: float):
        super().__init__()
        self.lstm = nn.LSTM(features, HIDDEN, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.LeakyReLU(), nn.Linear(HIDDEN, 1), nn.Sigmoid())
        self.low, self.high = low, high

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        share: torch.Tensor = self.head(self.lstm(sequences)[0][:, -1])[:, 0]
        return self.low + (self.high - self.low) * share


def predict_with_lstm(data: Dataset, train: Indices, test: Indices, validate_on_test: bool, seed: int) -> Samples:
    """Train on some rows and predict the others, with the weights of the epoch that has the lowest validation error.

    Kawamura et al. validate on the test rows. Otherwise, some training participants are set aside for early stopping.
    """
    rng = np.random.default_rng(seed)
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    limits = data.limits[data.viewings[train]].min(), data.limits[data.viewings[train]].max()
    train, validation = (train, test) if validate_on_test else _validation_split(data, train, rng)
    windows = window_features(data.signals)
    features = windows[data.starts[train]]
    mean, sd = features.mean(axis=0), np.where(features.std(axis=0) > 0, features.std(axis=0), 1)
    network = _Network(len(data.names), *map(float, limits))

    def outputs(rows: Indices) -> torch.Tensor:
        sequences = windows[data.starts[rows, None] + np.arange(1 - SEQUENCE_WINDOWS, 1)]
        result: torch.Tensor = network(torch.tensor((sequences - mean) / sd, dtype=torch.float32))
        return result

    def predict(rows: Indices) -> Samples:
        network.eval()
        with torch.no_grad():
            return np.concatenate([outputs(part).numpy() for part in np.array_split(rows, 1 + len(rows) // 2000)])

    optimizer, rated = torch.optim.Adam(network.parameters(), LEARNING_RATE), torch.tensor(data.rated).float()
    lowest_error, best_epoch, best = np.inf, 0, deepcopy(network.state_dict())
    for epoch in range(EPOCHS):
        network.train()
        for batch in np.split(rng.permutation(train), range(BATCH, len(train), BATCH)):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.mse_loss(outputs(batch), rated[batch]))
            optimizer.step()
        if (error := np.mean((predict(validation) - data.rated[validation]) ** 2)) < lowest_error:
            lowest_error, best_epoch, best = error, epoch, deepcopy(network.state_dict())
        if not validate_on_test and epoch - best_epoch >= PATIENCE:
            break
    network.load_state_dict(best)
    return predict(test).astype(float)


def _validation_split(data: Dataset, train: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    participants = rng.permutation(np.unique(data.groups.participants[train]))
    if len(participants) < 2:
        return train, train
    validating = np.isin(
        data.groups.participants[train], participants[: max(round(VALIDATION_SHARE * len(participants)), 1)]
    )
    return train[~validating], train[validating]
