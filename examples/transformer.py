"""A training step in PyTorch: cuda-overhead profile examples/transformer.py --step train_step"""

import torch
from torch import nn

layer = nn.TransformerEncoderLayer(128, 4, 256, batch_first=True)
model = nn.TransformerEncoder(layer, 2).cuda()
optimizer = torch.optim.AdamW(model.parameters())
inputs, targets = torch.randn(2, 8, 32, 128, device="cuda")


def train_step() -> None:
    optimizer.zero_grad()
    outputs = model(inputs)
    loss = nn.functional.mse_loss(outputs, targets)
    loss.backward()
    optimizer.step()


for _ in range(300):
    train_step()
