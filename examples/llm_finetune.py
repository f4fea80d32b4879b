"""Fine-tunes a small chat model on exported expert episodes, and scores it before and after."""

import argparse
import json
import random
from pathlib import Path

import gymnasium as gym
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, get_linear_schedule_with_warmup

from verbgym.benchmarks import evaluate
from verbgym.benchmarks.harness.chat_export import export_chats

ENV, BATCH, LEARNING_RATE = "TextWorldCooking-D1-v0", 4, 2.5e-4
# The time goes with the length of a prompt, and D1 can be won without the facts.
TEMPLATE = "{instruction}\n\n{commands}\n\n{feedback} Reply with one of the commands."

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or a folder")
parser.add_argument("--out", type=Path, default=Path("runs/llm-finetune"), help="a new folder")
parser.add_argument("--updates", type=int, default=50, help=f"of {BATCH} moves each")
parser.add_argument("--split", default="test", help="to score on; choose settings on valid")
parser.add_argument("--episodes", type=int, help="in each evaluation; by default all games are played")
parser.add_argument("--max-steps", type=int, help="of an episode in evaluation; by default 100")
args = parser.parse_args()
if (args.out / "expert.jsonl").exists():
    parser.error(f"{args.out} holds an earlier run; choose another --out")
torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"


def score(name, agent, **settings):
    tasks = {
        "split": args.split,
        "episodes": args.episodes,
        "env_options": {"max_episode_steps": args.max_steps},
    }
    result = evaluate(agent, ENV, out=args.out / name, **tasks, **settings)
    print(
        f"{name}: {result.points:.2f} of 4 points on {args.split}, {result.success_rate:.0%} won", flush=True
    )


def score_model(name, model):
    score(name, "llm", model=model, template=TEMPLATE, max_tokens=16, threads=torch.get_num_threads())


def reply_loss(model, tokenizer, messages):
    """The cross-entropy of the reply alone. The prompt's logits are not even computed."""
    prompt = tokenizer.apply_chat_template(messages[:-1], add_generation_prompt=True)["input_ids"]
    reply = [*tokenizer.encode(messages[-1]["content"], add_special_tokens=False), tokenizer.eos_token_id]
    tokens = torch.tensor([prompt + reply], device=device)
    logits = model(tokens[:, :-1], logits_to_keep=len(reply), use_cache=False).logits
    return torch.nn.functional.cross_entropy(logits[0], tokens[0, -len(reply) :])


def fine_tune(chats, folder):
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32, use_safetensors=True)
    layers = model.to(device).requires_grad_(False).model.layers
    weights = list(layers[len(layers) // 2 :].requires_grad_().parameters())  # the upper half is enough
    optimizer = torch.optim.AdamW(weights, LEARNING_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, args.updates // 15, args.updates)
    for update in range(args.updates):
        total = 0.0
        for i in range(update * BATCH, (update + 1) * BATCH):  # one at a time needs no padding
            loss = reply_loss(model, tokenizer, chats[i % len(chats)]) / BATCH
            loss.backward()
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if update % 5 == 0:
            print(f"update {update} of {args.updates}: loss {total:.3f}", flush=True)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


# The same file comes from: verbgym export expert.jsonl --env TextWorldCooking-D1-v0 --template ...
export_chats(args.out / "expert.jsonl", gym.make(ENV, split="train"), template=TEMPLATE)
chats = [json.loads(line)["messages"] for line in (args.out / "expert.jsonl").read_text().splitlines()]
# Every game ends with the same two moves, so a few of those are enough, and the time goes to the others.
rng = random.Random(0)
chats = [chat for chat in chats if not chat[-1]["content"].endswith(" meal") or rng.random() < 0.3]
rng.shuffle(chats)

score("random", "random")
score_model("before", args.model)
fine_tune(chats, args.out / "model")
score_model("after", args.out / "model")
