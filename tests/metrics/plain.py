"""The published protocols in plain NumPy, step by step and slowly, sharing nothing with omnisal."""

from functools import cache

import numpy as np

EPS = 2.0**-52


def unit(x):
    return x / x.sum()


def ranged(x):
    return (x - x.min()) / (x.max() - x.min())


def pearson(x, y):
    return np.corrcoef(x.ravel(), y.ravel())[0, 1]


def sim(x, y):
    return np.minimum(unit(ranged(x)), unit(ranged(y))).sum()


def nss(x, fixated, ddof=0):
    return ((x - x.mean()) / x.std(ddof=ddof))[fixated].mean()


def kl(a, b):
    return (a * np.log((a + EPS) / (b + EPS))).sum()


def auc(x, fixated):
    thresholds = sorted(x[fixated], reverse=True)
    n, m = x.size, len(thresholds)
    points = [(((x >= t).sum() - k) / (n - m), k / m) for k, t in enumerate(thresholds, 1)]
    false, true = np.array([(0, 0), *points, (1, 1)]).T
    return (np.diff(false) * (true[1:] + true[:-1]) / 2).sum()


def sines(x):
    return np.sin(np.linspace(0, np.pi, len(x)))[:, None]


@cache
def spiral(height, width):
    i = np.arange(1_256_637)
    longitude = (i * (2 * np.pi * (1 - 2 / (1 + 5**0.5)))) % (2 * np.pi)
    rows = np.floor(height * (np.arcsin(1 - 2 * i / i[-1]) / np.pi + 0.5)).astype(int)
    return np.minimum(rows, height - 1), np.minimum(np.floor(width * longitude / (2 * np.pi)).astype(int), width - 1)


def salient2017(pred, gt, fixated):
    p, g = pred[spiral(*gt.shape)], gt[spiral(*gt.shape)]
    a, b = (np.where(x == 0, 1e-50, x / (x.sum() or 1)) for x in (p, g))
    kld = ((b * np.log(EPS + b / (a + EPS))).sum() + (a * np.log(EPS + a / (b + EPS))).sum()) / 2
    return kld, pearson(p, g), np.nan, nss(pred, fixated, 1), auc(pred, fixated)


def salient2018(pred, gt, fixated):
    p, g = unit(pred * sines(gt) + EPS), unit(gt * sines(gt) + EPS)
    return (kl(g, p) + kl(p, g)) / 2, pearson(p, g), sim(p, g), nss(p, fixated), auc(ranged(p), fixated)


def toolbox(pred, gt, fixated):
    w = sines(gt) * np.ones(gt.shape)
    covariance = np.cov(pred.ravel(), gt.ravel(), aweights=w.ravel())
    cc = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    return kl(unit(gt * w), unit(pred * w)), cc, sim(pred * w, gt * w), nss(pred, fixated), auc(pred, fixated)


def odisal(pred, gt, fixated):
    width = gt.shape[1]
    p, g, marks = [], [], []
    for row, sine in enumerate(sines(gt)[:, 0]):
        kept = int(width * sine + 0.5)
        marked = {int(column * (kept - 1) / (width - 1) + 0.5) for column in np.flatnonzero(fixated[row])}
        for j in range(kept):
            column = int(j * ((width - 1) / (kept - 1)) + 0.5)
            p.append(pred[row, column])
            g.append(gt[row, column])
            marks.append(j in marked)
    p, g, marks = unit(np.array(p)), unit(np.array(g)), np.array(marks)
    return kl(g / (g.sum() + EPS), p / (p.sum() + EPS)), pearson(p, g), sim(p, g), nss(p, marks), auc(p, marks)


SCORERS = {"salient360-2017": salient2017, "salient360-2018": salient2018, "toolbox": toolbox, "odisal": odisal}


def score(pred, gt, fixations, protocol):
    with np.errstate(invalid="ignore"):
        values = SCORERS[protocol](np.asarray(pred, float), np.asarray(gt, float), fixations > 0)
    return dict(zip(("kld", "cc", "sim", "nss", "auc_judd"), values, strict=True))
