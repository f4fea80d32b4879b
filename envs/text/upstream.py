"""Plays the original engine of a domain behind the same contract."""

from typing import Any

import numpy as np

from verbgym.envs.text.decoder import Decoder
from verbgym.envs.text.domain import Domain, Player
from verbgym.envs.text.engine import Engine
from verbgym.envs.text.kernels import SKIP, Rules, make_step
from verbgym.envs.text.tasks import TaskSet


class UpstreamEngine(Engine):
    """This engine has a `Player` for each slot. It restores a snapshot by playing its commands again."""

    def __init__(self, domain: Domain, tasks: TaskSet, size: int, partial: bool = False) -> None:
        super().__init__(domain, tasks, size, partial)
        self.worlds = range(size)
        self._kernel = make_step(Rules(self._play, self._list_triplets, self._list_actions))
        self._make_player = domain.load_upstream()
        self._decoder = Decoder(tasks, domain.action_length)
        self._players: dict[int, Player] = {}
        self._histories: list[list[str]] = [[] for _ in range(size)]

    def _play(self, slot: int, action: np.ndarray) -> tuple[int, int]:
        [command] = self._decoder.actions(action.tobytes())
        self._histories[slot].append(command)
        return self._players[slot].play(command)

    def prose(self, slot: int) -> str:
        return self._players[slot].prose

    def _list_triplets(self, slot: int, rows: np.ndarray) -> int:
        return self._write(self._players[slot].triplets(), rows)

    def _list_actions(self, slot: int, rows: np.ndarray) -> int:
        return self._write(self._players[slot].actions(), rows)

    def _write(self, phrases: Any, rows: np.ndarray) -> int:
        ids = self.tasks.vocabulary.ids
        for i, symbols in enumerate(phrases):
            rows[i] = [ids[symbol] for symbol in symbols] + [0] * (rows.shape[1] - len(symbols))
        return len(phrases)

    def _load_worlds(self, tasks: np.ndarray) -> None:
        for slot in np.flatnonzero(tasks != SKIP).tolist():
            if slot in self._players:
                self._players.pop(slot).close()
            self._players[slot] = self._make_player(self.tasks.tasks[tasks[slot]].source)
            self._histories[slot] = []

    def _save_worlds(self) -> list[list[str]]:
        return [list(history) for history in self._histories]

    def _restore_worlds(self, tasks: np.ndarray, saved: Any) -> None:
        self._load_worlds(tasks)
        for slot, history in enumerate(saved):
            for command in history:
                self._players[slot].play(command)
            self._histories[slot] = list(history)

    def close(self) -> None:
        while self._players:
            self._players.popitem()[1].close()

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.domain, self.tasks, len(self.worlds), bool(self.sight))
        return type(self), arguments, self.get_state() if self._players else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.set_state(state)
