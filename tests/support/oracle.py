"""Plain, slow statements of the mathematics, against which the fast code is checked. They borrow only its weights."""

import math
from types import SimpleNamespace

import numpy as np
import torch
import torch.nn.functional as F


def conv3(x, conv, stride=1, dilation=1):
    x = F.pad(F.pad(x, (dilation, dilation, 0, 0), mode="circular"), (0, 0, dilation, dilation))
    return F.conv2d(x, conv.weight, conv.bias, stride, dilation=dilation)


def nearest(x):
    return x.repeat_interleave(2, 2).repeat_interleave(2, 3)


def leaky(x):
    return F.leaky_relu(x, 0.2)


def resnet_stem(body, rgb):
    mean, std = (torch.tensor(v).to(rgb).view(3, 1, 1) for v in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
    return F.relu(body.bn1(body.conv1((rgb - mean) / std)))


def attention(tokens, qkv, heads):
    q, k, v = (tokens @ w.T for w in qkv.chunk(3))
    parts = zip(q.chunk(heads, -1), k.chunk(heads, -1), v.chunk(heads, -1), strict=True)
    return torch.cat([torch.softmax(q @ k.mT / math.sqrt(128), -1) @ v for q, k, v in parts], -1)


def visu_mask(c):
    size = np.abs(c)
    median = np.sort(size.ravel())[(c.size - 1) // 2]
    return (size >= median * math.sqrt(2 * math.log(c.size)) / 0.6745) & (c != 0)


def peak_mask(c):
    def along_rows(size):
        marks = np.zeros(size.shape, bool)
        for i, row in enumerate(size):
            for centre in range(0, len(row), 3):
                start = max(centre - 3, 0)
                marks[i, start + np.argmax(row[start : centre + 4])] = True
        return marks

    return along_rows(np.abs(c)) | along_rows(np.abs(c).T).T


def paper_mask(c):
    def keep_row_peaks(size):
        kept = np.zeros_like(size)
        for i, row in enumerate(size):
            for start in range(0, len(row), 7):
                j = start + np.argmax(row[start : start + 7])
                kept[i, j] = row[j]
        return kept

    return (keep_row_peaks(keep_row_peaks(np.abs(c).T).T) > 0) & visu_mask(c)


def batched(mask):
    return lambda subband: torch.tensor(np.array([mask(c[0].numpy()) for c in subband]))[:, None]


def contourlet_net(net, rgb, mask, aspp):
    """The full network with a ResNet encoder. Returns the output and R0 to R4."""
    low, cues, masks = rgb.mean(1, keepdim=True), [], []
    for _ in range(4):
        low, subbands = net.transform(low)
        cues.append(net.transform.inverse(torch.zeros_like(low), subbands))
        masks.append([mask(subband) for subband in subbands])

    def ssfm(x, level):
        cue = F.interpolate(cues[level], scale_factor=0.5, mode="bilinear", align_corners=True).abs()
        block = net.ssfm[level - 1]
        weight = torch.cat([block.mix.weight, block.cue_weight[:, None]], 1)
        return F.leaky_relu(F.conv2d(torch.cat([x, cue], 1), weight, block.mix.bias), 0.01)

    def mhsa(x, block):
        y = x + attention(x.flatten(2).mT, block.qkv.weight.flatten(1), x.shape[1] // 128).mT.reshape(x.shape)
        return y / y.square().sum(1, keepdim=True).sqrt()

    def up(x, skip, block):
        weight = torch.cat([block.raised.weight.transpose(0, 1), block.skipped.weight], 1)
        return leaky(conv3(torch.cat([nearest(x), skip], 1), SimpleNamespace(weight=weight, bias=block.raised.bias)))

    body = net.encoder.body
    e0 = resnet_stem(body, rgb)
    e1 = ssfm(body.layer1(body.maxpool(e0)), 1)
    e2 = ssfm(body.layer2(e1), 2)
    e3 = ssfm(body.layer3(e2), 3)
    d0 = mhsa(conv3(body.layer4(e3), net.bottleneck), net.mhsa[0])
    d1 = mhsa(up(d0, e3, net.ups[0]), net.mhsa[1])
    d2 = up(d1, e2, net.ups[1])
    d3 = up(d2, e1, net.ups[2])
    d4 = up(d3, e0, net.ups[3])

    scales = [16 * conv3(d1, net.cgm.low)]
    for k, d in enumerate((d1, d2, d3, d4)):
        predicted = [
            *conv3(d, net.cgm.subbands[k][0], (2, 1)).split(1, 1),
            *conv3(d, net.cgm.subbands[k][1], (1, 2)).split(1, 1),
        ]
        kept = [2 ** (3 - k) * c * m for c, m in zip(predicted, masks[3 - k], strict=True)]
        scales.insert(0, net.transform.inverse(scales[0], kept))

    u, head = nearest(d4), net.spatial
    if aspp:
        atrous = [conv3(u, conv, dilation=d) for conv, d in zip(head.branches[1:], (6, 12, 18), strict=True)]
        branches = [head.pooled(u.mean((2, 3), keepdim=True)).expand_as(u), head.branches[0](u), *atrous]
        spatial = head.conv(leaky(head.project(torch.cat([leaky(b) for b in branches], 1))))
    else:
        spatial = conv3(u, head.conv)
    w = conv3(torch.cat([u, conv3(scales[0], net.fusion.lift)], 1), net.fusion.attend).softmax(1)
    depth = w[:, :1] * scales[0] + w[:, 1:] * spatial
    if aspp:
        depth = depth + conv3(leaky(conv3(depth, net.fusion.refine[0])), net.fusion.refine[2])
    return depth, scales


def direction(lon, lat):
    return torch.stack(torch.broadcast_tensors(lat.cos() * lon.sin(), lat.sin(), lat.cos() * lon.cos()), -1)


def erp_directions(height):
    v, u = (torch.arange(n, dtype=torch.float64) + 0.5 for n in (height, 2 * height))
    return direction(math.pi * u / height - math.pi, (math.pi / 2 - math.pi * v / height)[:, None])


def patch_axes(counts):
    for r, count in enumerate(counts):
        for j in range(count):
            lat, lon = math.radians(90 - (r + 0.5) * 180 / len(counts)), math.radians((j + 0.5) * 360 / count - 180)
            c = (math.cos(lat) * math.sin(lon), math.sin(lat), math.cos(lat) * math.cos(lon))
            e = (math.cos(lon), 0, -math.sin(lon))
            n = (-math.sin(lat) * math.sin(lon), math.cos(lat), -math.sin(lat) * math.cos(lon))
            yield *torch.tensor([c, e, n], dtype=torch.float64), lon, lat


def patch_rays(c, e, n, fov, size):
    steps = math.tan(math.radians(fov / 2)) * ((2 * torch.arange(size, dtype=torch.float64) + 1) / size - 1)
    return F.normalize(c + steps[None, :, None] * e - steps[:, None, None] * n, dim=-1)


def bilinear(read, row, column):
    top, left = row.floor(), column.floor()
    corners = [(i, j) for i in (top, top + 1) for j in (left, left + 1)]
    return sum(read(i.long(), j.long()) * (1 - (row - i).abs()) * (1 - (column - j).abs()) for i, j in corners)


def cut(image, counts, fov, size):
    height = image.shape[-2]

    def read(i, j):
        return image[..., i.clamp(0, height - 1), (j + height * ((i < 0) | (i >= height))) % (2 * height)]

    patches = []
    for c, e, n, _, _ in patch_axes(counts):
        x, y, z = patch_rays(c, e, n, fov, size).unbind(-1)
        patches.append(
            bilinear(read, (0.5 - y.asin() / math.pi) * height - 0.5, (x.atan2(z) / math.pi + 1) * height - 0.5)
        )
    return torch.stack(patches, 1).to(image.dtype)


def merge(patches, weights, counts, fov, height, feather=False):
    size, t, d = patches.shape[-1], math.tan(math.radians(fov / 2)), erp_directions(height)
    total = 0
    for k, (c, e, n, _, _) in enumerate(patch_axes(counts)):
        x, y = (d @ e) / (d @ c) / t, (d @ n) / (d @ c) / t
        seen = (d @ c > 0) & (x.abs() <= 1) & (y.abs() <= 1)
        row, column = (((s + 1) * size / 2 - 0.5).clamp(0, size - 1) for s in (-y, x))
        both = torch.cat([weights[:, k] * patches[:, k], weights[:, k]], 1)
        sample = bilinear(lambda i, j, both=both: both[..., i.clamp(max=size - 1), j.clamp(max=size - 1)], row, column)
        total = total + sample * torch.where(seen, (1 - x.abs()) * (1 - y.abs()) + 1e-3 if feather else 1.0, 0.0)
    return (total[:, :-1] / total[:, -1:].clamp(min=1e-8)).to(patches.dtype)


def contextfusion(net, rgb, counts, fov, xyz):
    """The full network with a ResNet encoder, all of it run again for each iteration. Returns every depth."""
    batch, count, size, body, decoder = len(rgb), sum(counts), net.patch_size, net.encoder.body, net.decoder

    def embed(rho, later):
        inputs = []
        for k, (c, e, n, lon, lat) in enumerate(patch_axes(counts)):
            x, y, z = patch_rays(c, e, n, fov, size // 4).unbind(-1)
            r = rho[:, k, 0]
            planes = [r * x, r * y, r * z] if xyz else [x.atan2(z) / math.pi, 2 * y.asin() / math.pi, r]
            planes += [] if xyz else [torch.full_like(x, lon / math.pi), torch.full_like(x, 2 * lat / math.pi)]
            inputs.append(torch.stack([plane.expand_as(r) for plane in planes], 1))
        x, module = torch.stack(inputs, 1).flatten(0, 1).to(rgb.dtype), net.embedding
        convs, norms = (
            module.later_convs if later and xyz else module.convs,
            module.later_norms if later else module.norms,
        )
        return F.relu(norms[1](convs[1](F.relu(norms[0](convs[0](x))))))

    def up(x):
        return F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=False)

    depths, rho = [], torch.ones(batch, count, 1, size // 4, size // 4, dtype=rgb.dtype)
    for iteration in range(net.iterations):
        s = resnet_stem(body, cut(rgb, counts, fov, size).flatten(0, 1))
        l1 = body.layer1(body.maxpool(s)) + embed(rho, iteration > 0)
        l2 = body.layer2(l1)
        l3 = body.layer3(l2)
        l4 = body.layer4(l3)
        tokens = net.transformer.reduce(l4).reshape(batch, count, 512) + net.transformer.positions
        for block in net.transformer.blocks:
            tokens = tokens + block.project(attention(block.attention_norm(tokens), block.qkv.weight, 4))
            tokens = tokens + block.mlp(block.mlp_norm(tokens))
        x = l4 + net.transformer.norm(tokens).reshape(-1, 512, 1, 1)
        for before, after, skip in zip(decoder.raises, decoder.joins, (l3, l2, l1, s), strict=True):
            x = after(torch.cat([before(up(x)), skip], 1))
        z, w = decoder.heads(decoder.last(up(x))).reshape(batch, count, 2, size, size).split(1, 2)
        depths.append(merge(z.relu(), w.sigmoid(), counts, fov, rgb.shape[-2]))
        rho = cut(depths[-1], counts, fov, size // 4)
    return depths
