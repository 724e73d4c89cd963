"""Running the modules of transformers' Qwen3-VL on packed prompts.

Its own forward pass loops over pictures, pads prompts, and copies a cached prefix at every step. This one computes
the same values without that; `plain.py` holds the ordinary call that it is checked against.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from stella.packing import Batch, Row

Rotary = tuple[Tensor, Tensor]


def patch_cells(rows: int, columns: int) -> Tensor:
    """(patches, 2): the row and column of each patch, in the order in which each 2 x 2 block makes a token."""
    grid = torch.cartesian_prod(torch.arange(2 * rows), torch.arange(2 * columns))
    return grid.view(rows, 2, columns, 2, 2).transpose(1, 2).reshape(-1, 2)


def see(visual: Any, images: Tensor, cells: Tensor, recompute: bool) -> tuple[Tensor, list[Tensor]]:
    """The tokens of uint8 pictures of one size, and the features that the first decoder layers add to them."""
    (count, height, width, _), side, projection = images.shape, visual.patch_size, visual.patch_embed.proj
    rows, columns = height // side, width // side
    blocks = images.view(count, rows // 2, 2, side, columns // 2, 2, side, 3).permute(0, 1, 4, 2, 5, 7, 3, 6)
    patches = (blocks.reshape(count, rows * columns, 3 * side * side) / 127.5 - 1).to(projection.weight.dtype)
    hidden = functional.linear(patches, projection.weight.sum(2).flatten(1), projection.bias)  # a still fills all time
    table = visual.pos_embed.weight.T.unflatten(1, (visual.num_grid_per_side, -1))[None]
    table = functional.interpolate(table, (rows, columns), mode="bilinear", align_corners=True)[0]
    hidden = hidden + table[:, cells[:, 0], cells[:, 1]].T
    rotary = visual.rotary_emb(table.float(), cells)
    deep: list[Tensor] = []
    for index, block in enumerate(visual.blocks):
        hidden = _call(_block, recompute, block, hidden, rotary)
        if index in visual.deepstack_visual_indexes:
            deep.append(visual.deepstack_merger_list[len(deep)](hidden.flatten(0, 1)))
    return visual.merger(hidden.flatten(0, 1)), deep


def decode(decoder: Any, hidden: Tensor, deep: list[Tensor], batch: Batch, recompute: bool) -> Tensor:
    """The last layer's output, before the final norm, at `batch.reads`. Other tokens skip most of that layer."""
    cos, sin = decoder.rotary_emb(hidden, batch.positions[:, None])
    for index, layer in enumerate(decoder.layers):
        last = index == len(decoder.layers) - 1
        hidden = _call(_layer, recompute, layer, hidden, (cos[0], sin[0]), batch.rows, batch.reads if last else None)
        if index < len(deep) and not last:
            hidden = hidden.index_add(0, batch.slots[: len(deep[index])], deep[index].to(hidden.dtype))
    return hidden


def _call(part: Callable[..., Tensor], recompute: bool, *arguments: Any) -> Tensor:
    return checkpoint(part, *arguments, use_reentrant=False) if recompute else part(*arguments)


def _block(block: Any, hidden: Tensor, rotary: Rotary) -> Tensor:
    parts = block.attn.qkv(block.norm1(hidden)).unflatten(2, (3, block.attn.num_heads, -1)).permute(2, 0, 3, 1, 4)
    query, key = _rotate(parts[:2], rotary).to(parts.dtype)
    mixed = functional.scaled_dot_product_attention(query, key, parts[2])
    hidden = hidden + block.attn.proj(mixed.transpose(1, 2).flatten(2))
    return hidden + block.mlp(block.norm2(hidden))


def _layer(layer: Any, hidden: Tensor, rotary: Rotary, rows: list[Row], reads: Tensor | None) -> Tensor:
    attention, normed = layer.self_attn, layer.input_layernorm(hidden)
    heads = (-1, attention.head_dim)
    keys = _rotate(attention.k_norm(attention.k_proj(normed).unflatten(1, heads)).transpose(0, 1), rotary)
    values = attention.v_proj(normed).unflatten(1, heads).transpose(0, 1)
    if reads is not None:
        hidden, normed, rotary = hidden[reads], normed[reads], (rotary[0][reads], rotary[1][reads])
    queries = _rotate(attention.q_norm(attention.q_proj(normed).unflatten(1, heads)).transpose(0, 1), rotary)
    masks = [row.mask if reads is None else row.read_mask for row in rows]
    lengths = [len(row.mask) for row in rows]
    parts = queries.split([len(mask) for mask in masks], 1), keys.split(lengths, 1), values.split(lengths, 1)
    mixed = []
    for row, mask, query, key, value in zip(rows, masks, *parts, strict=True):
        if row.buffer is not None:  # write after the remembered tokens, and read them where they lie
            stored = row.buffer[attention.layer_idx, :, :, : mask.shape[1]]
            stored[0, :, -key.shape[1] :], stored[1, :, -key.shape[1] :] = key, value
            key, value = stored[0], stored[1]
        mixed.append(_attend(query, key, value, mask))
    hidden = hidden + attention.o_proj(torch.cat(mixed))
    return hidden + layer.mlp(layer.post_attention_layernorm(hidden))


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """(heads, tokens, size) in, (tokens, heads x size) out. Query heads share a key head by a view, not a copy."""
    query = query.unflatten(0, (len(key), -1))
    key, value = (each[:, None].expand(-1, query.shape[1], -1, -1) for each in (key, value))
    return functional.scaled_dot_product_attention(query, key, value, mask).permute(2, 0, 1, 3).flatten(1)


def _rotate(vectors: Tensor, rotary: Rotary) -> Tensor:
    first, second = vectors.chunk(2, dim=-1)
    return torch.addcmul(vectors * rotary[0], torch.cat([-second, first], dim=-1), rotary[1])
