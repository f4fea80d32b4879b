"""Evaluates a chat model. Each episode goes at its own pace, and its transcript is what a resume reads."""

import json
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from verbgym.agents.collector import Collector
from verbgym.agents.llm.agent import LlmAgent, Turn, read_turn
from verbgym.agents.llm.chat_model import Reply
from verbgym.agents.llm.settings import DELIVERY
from verbgym.agents.protocol import select
from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import FORMAT, read_versioned
from verbgym.benchmarks.harness.evaluation import Evaluation, Outcomes
from verbgym.benchmarks.harness.history import History
from verbgym.benchmarks.harness.loop import Watcher
from verbgym.envs.errors import InputError, warn
from verbgym.envs.files import replacing
from verbgym.envs.inputs import MODELS, digest_files
from verbgym.wrappers.model_files import model_revision
from verbgym.wrappers.strings import Strings

TRANSCRIPTS = "transcripts"


@dataclass(frozen=True)
class Transcript:
    """A transcript is one finished episode. `ending` is the feedback on its last move."""

    episode: int
    task: int
    points: float
    max_points: float
    success: bool
    ending: str
    turns: list[Turn]


class _Episode:
    """An episode that waits for a reply to its `messages`."""

    def __init__(self, agent: LlmAgent, env: Any, number: int, task: int) -> None:
        self.env, self.number, self.task = env, number, task
        self.collector = Collector(env, agent.seed + number, {"task": task})
        self.conversation = agent.make_conversation(env)
        self.conversation.begin(select(self.collector.info, 0))
        self.messages = self.conversation.messages()
        self.turns: list[Turn] = []

    def step(self, reply: Reply) -> Transcript | None:
        """Play a reply, and return the transcript if that ends the episode."""
        choice, turn = read_turn(self.conversation, self.messages, reply)
        step = self.collector.step([turn.command or ""])
        self.turns.append(turn)
        self.conversation.observe(choice, select(step.next_info, 0))
        self.messages = self.conversation.messages()
        for end in step.outcomes:
            feedback = self.conversation.last.feedback
            return Transcript(
                self.number, self.task, end.points, end.max_points, end.success, feedback, self.turns
            )
        return None


def converse(agent: LlmAgent, evaluation: Evaluation, out: Path | None, watch: Watcher) -> Outcomes:
    """Play the episodes that have no transcript in `out`, many at a time, and return all outcomes."""
    tasks, order, folder = evaluation.tasks, evaluation.order, out and out / TRANSCRIPTS
    if isinstance(tasks.probe.single_observation_space, Strings):
        raise InputError("the llm agent writes its own prompts, so leave out TextPrompt and use its settings")
    outcomes: Outcomes = {}
    running: dict[int, _Episode] = {}
    agent.counts.clear()

    def note(one: Transcript) -> None:
        outcomes[one.episode] = [one.points, one.max_points, float(one.success), len(one.turns)]
        for turn in one.turns:
            agent.count(turn)

    for number in range(len(order)) if folder and folder.is_dir() else ():
        if folder and (path := _path(folder, number)).exists():
            note(_read(path, number, order[number]))
    waiting = [number for number in reversed(range(len(order))) if number not in outcomes]
    history, started, resumed = History(), time.monotonic(), len(outcomes)

    def begin(env: Any) -> None:
        number = waiting.pop()
        running[number] = _Episode(agent, env, number, order[number])
        agent.model.send(number, running[number].messages, evaluation.deterministic)

    with ExitStack() as stack:
        stack.callback(agent.model.cancel)
        for env in [
            stack.enter_context(closing(tasks.make())) for _ in waiting[: agent.settings.concurrency]
        ]:
            begin(env)
        while running:
            number, reply = agent.model.receive()
            if transcript := running[number].step(reply):
                if folder:
                    _write(folder, transcript)
                note(transcript)
                env = running.pop(number).env
                if waiting:
                    begin(env)
            else:
                agent.model.send(number, running[number].messages, evaluation.deterministic)
            history.steps, history.seconds = history.steps + 1, time.monotonic() - started
            begun = sum(len(one.turns) for one in running.values()) / tasks.horizon
            watch((len(outcomes) - resumed + begun) / (len(order) - resumed), history)
    if cut := agent.counts["cut_replies"]:
        warn(f"{cut:,} of {agent.counts['replies']:,} replies were cut short; a higher max_tokens may help.")
    return outcomes


def as_stored(config: RunConfig) -> RunConfig:
    """Return the config of a result, without the settings of delivery and with a local model's version."""
    settings = {name: value for name, value in config.settings.items() if name not in DELIVERY}
    model, files = settings["model"], {}
    if settings["endpoint"] is None and model.strip():
        if revision := model_revision(model):
            files = {"model": {model: revision}}
        else:
            settings["model"] = str(Path(model).resolve())
            files = {"model": digest_files(settings["model"], (*MODELS["lm"], ".jinja"))}
    chosen = [name for name in config.chosen if name in settings]
    return replace(config, settings=settings, chosen=chosen, files=config.files | files)


def _path(folder: Path, number: int) -> Path:
    return folder / f"{number:05}.json"


def _write(folder: Path, transcript: Transcript) -> None:
    folder.mkdir(exist_ok=True)
    with replacing(_path(folder, transcript.episode)) as partial:
        partial.write_text(json.dumps({"format": FORMAT, **asdict(transcript)}, indent=1) + "\n", "utf-8")


def _read(path: Path, number: int, task: int) -> Transcript:
    try:
        transcript = msgspec.convert(read_versioned(path), Transcript)
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"{path} is damaged; delete it to play that episode again ({error})") from None
    if (transcript.episode, transcript.task) != (number, task):
        raise InputError(f"{path} is the transcript of another episode; delete it to play this one again")
    return transcript
