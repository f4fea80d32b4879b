"""A few steps of TRL's GRPO, in which a small chat model plays by calling a tool."""

import argparse

import gymnasium as gym
import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from verbgym.wrappers import GataActionFilter, ToolEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or a folder")
parser.add_argument("--out", default="runs/llm-grpo")
parser.add_argument("--warm-up", type=int, default=16, help="supervised updates that teach the tool's syntax")
parser.add_argument("--warm-up-rate", type=float, default=3e-4, help="their learning rate")
parser.add_argument("--steps", type=int, default=3, help="GRPO updates, each on 4 rollouts of one game")
parser.add_argument("--moves", type=int, default=2, help="the most tool calls in a rollout")
args = parser.parse_args()


def make_game():
    return ToolEnv(GataActionFilter(gym.make("TextWorldCooking-D1-v0")))


def lessons(game):
    """For each game in which the expert scores at once, the prompt and the tool call that answers it."""
    for task in range(game.env.unwrapped.num_tasks):
        prompt = game.reset(task)
        command = game.info["actions"][game.env.unwrapped.expert_action()]
        game.act(command)
        if game.get_reward():
            call = {"type": "function", "function": {"name": "act", "arguments": {"command": command}}}
            yield {
                "task": task,
                "prompt": [{"role": "user", "content": prompt}],
                "completion": [{"role": "assistant", "content": "", "tool_calls": [call]}],
                "tools": [get_json_schema(game.act)],
            }


def valid_move(environments, **_):
    """A small reward of our own, on top of the game's points, if a rollout's last command was available."""
    return [0.1 * bool(game.info["command"]) for game in environments]


model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32, use_safetensors=True)
tokenizer = AutoTokenizer.from_pretrained(args.model)
on_cpu = not torch.cuda.is_available()
common = {
    "output_dir": args.out,
    "use_cpu": on_cpu,
    "bf16": not on_cpu and torch.cuda.is_bf16_supported(including_emulation=False),
    "gradient_checkpointing": False,
    "save_strategy": "no",
    "report_to": "none",
}

# A model that never calls the tool earns nothing, and GRPO then has no gradient. SmolLM2 knows no tools, so
# it gets a template that has them, and a short lesson. For a model that can call tools, pass --warm-up 0.
examples = Dataset.from_list(list(lessons(make_game())))
if args.warm_up:
    tokenizer.chat_template = qwen2_5_chat_template
    config = SFTConfig(
        max_steps=args.warm_up,
        per_device_train_batch_size=1,
        learning_rate=args.warm_up_rate,
        max_length=None,
        **common,
    )
    SFTTrainer(model, config, train_dataset=examples, processing_class=tokenizer).train()

# TRL passes each row to `ToolEnv.reset`, and adds the text that comes back to the row's prompt.
# The rollouts are short, so they are played in the same games, where a point is within their reach.
empty = [{"role": "user", "content": ""}]
games = Dataset.from_list([{"prompt": empty, "task": task} for task in examples["task"]])
config = GRPOConfig(
    max_steps=args.steps,
    num_generations=4,
    per_device_train_batch_size=1,
    gradient_accumulation_steps=4,
    max_tool_calling_iterations=args.moves,
    max_completion_length=300 * args.moves,
    learning_rate=1e-5,
    logging_steps=1,
    **common,
)
trainer = GRPOTrainer(
    model,
    valid_move,
    args=config,
    train_dataset=games,
    processing_class=tokenizer,
    environment_factory=make_game,
)
trainer.train()
trainer.save_model()
for row in trainer.state.log_history[:-1]:
    calls, points, gradient = row["tools/call_frequency"], row["rewards/ToolEnv/mean"], row["grad_norm"]
    print(f"step {row['step']}: {calls:.2f} calls and {points:.2f} points a rollout, gradient {gradient:.3g}")
