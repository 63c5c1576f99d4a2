"""GPT-2 with random weights: cuda-overhead profile examples/gpt2.py --step forward"""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

with torch.device("cuda"):
    model = GPT2LMHeadModel(GPT2Config()).eval()
    tokens = torch.zeros(1, 32, dtype=torch.long)


def forward() -> None:
    with torch.no_grad():
        model(tokens)


for _ in range(200):
    forward()
