"""A local Hugging Face chat model plays through the prompt wrapper."""

import argparse

import gymnasium as gym
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from verbgym.wrappers import GataActionFilter, PartialObservation, TextPrompt

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or a folder")
parser.add_argument("--env", default="TextWorldCooking-D1-v0")
parser.add_argument("--steps", type=int, default=20)
args = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(args.model)
model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32, use_safetensors=True)
torch.manual_seed(0)


def ask(prompt):
    messages = [{"role": "user", "content": prompt}]
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    tokens = model.generate(**inputs, max_new_tokens=24, do_sample=True)
    return tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


env = gym.make(args.env, max_episode_steps=args.steps)
env = TextPrompt(PartialObservation(GataActionFilter(env)), history=4)
prompt, info = env.reset(seed=0)
print(info["instruction"])
ended = False
while not ended:
    reply = ask(prompt)
    prompt, reward, terminated, truncated, info = env.step(reply)
    print(f"{reply!r} -> {info['command'] or 'no command'}")
    ended = terminated or truncated
print(f"{info['score']:g} of {info['max_score']:g} points")
