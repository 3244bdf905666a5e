"""The LSTM over ten windows. It needs the [lstm] extra."""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.models.regression.rows import Rows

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


def predict_with_lstm(rows: Rows, train: Indices, test: Indices, recipe: str, seed: int) -> Samples:
    """The paper keeps the epoch that does best on the tested rows. The default asks some of the training people."""
    rng = np.random.default_rng(seed)
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    limits = rows.limits[train].min(), rows.limits[train].max()
    train, validation = (train, test) if recipe == "paper" else _inner_split(rows, train, rng)
    own = rows.features_of(train)
    centre, spread = own.mean(axis=0), np.where(own.std(axis=0) > 0, own.std(axis=0), 1)
    network = _Network(len(rows.names), *map(float, limits))

    def outputs(chosen: Indices) -> torch.Tensor:
        result: torch.Tensor = network(torch.tensor((rows.sequences(chosen) - centre) / spread, dtype=torch.float32))
        return result

    def predict(chosen: Indices) -> Samples:
        network.eval()
        with torch.no_grad():
            return np.concatenate([outputs(part).numpy() for part in np.array_split(chosen, 1 + len(chosen) // 2000)])

    optimizer, rated = torch.optim.Adam(network.parameters(), LEARNING_RATE), torch.tensor(rows.rated).float()
    least, best_epoch, best = np.inf, 0, deepcopy(network.state_dict())
    for epoch in range(EPOCHS):
        network.train()
        for batch in np.split(rng.permutation(train), range(BATCH, len(train), BATCH)):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.mse_loss(outputs(batch), rated[batch]))
            optimizer.step()
        if (error := np.mean((predict(validation) - rows.rated[validation]) ** 2)) < least:
            least, best_epoch, best = error, epoch, deepcopy(network.state_dict())
        if recipe != "paper" and epoch - best_epoch >= PATIENCE:
            break
    network.load_state_dict(best)
    return predict(test).astype(float)


def _inner_split(rows: Rows, train: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    people = rng.permutation(np.unique(rows.units.participants[train]))
    if len(people) < 2:
        return train, train
    asked = np.isin(rows.units.participants[train], people[: max(round(VALIDATION_SHARE * len(people)), 1)])
    return train[~asked], train[asked]
